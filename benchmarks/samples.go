package main

import "slices"

// samples are the measurements of one figure, in the order in which they were taken.
type samples []float64

func (s samples) quantile(q float64) float64 {
	return slices.Sorted(slices.Values(s))[min(int(q*float64(len(s))), len(s)-1)]
}

func (s samples) median() float64 { return s.quantile(0.5) }

func (s samples) mean() (mean float64) {
	for _, value := range s {
		mean += value / float64(len(s))
	}
	return mean
}

// over is the median of the rounds' own ratios, which a machine that changes pace between rounds leaves alone.
func (s samples) over(base samples) float64 {
	ratios := make(samples, len(s))
	for i := range s {
		ratios[i] = s[i] / base[i]
	}
	return ratios.median()
}

// interleave takes one sample of each in turn, for so many rounds after one that warms up.
func interleave(rounds int, measures ...func() (float64, error)) ([]samples, error) {
	all := make([]samples, len(measures))
	for round := range 1 + rounds {
		for i, measure := range measures {
			value, err := measure()
			if err != nil {
				return nil, err
			}
			if round > 0 {
				all[i] = append(all[i], value)
			}
		}
	}
	return all, nil
}
