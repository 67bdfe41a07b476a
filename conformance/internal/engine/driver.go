package engine

import "context"

// Case is one check at one revision.
type Case struct{ ID, Revision string }

// Driver is a test framework that shows a run's results as tests of its own.
// Like an httptrace.ClientTrace it travels in the context, and so stays out of the public Config.
type Driver struct {
	// Selects narrows the run's own selection.
	Selects func(Case) bool
	// Planned is told, once the probe is over, which cases will have a result.
	Planned func([]Case)
}

type driverKey struct{}

// WithDriver returns a context under which a run obeys the driver.
func WithDriver(ctx context.Context, driver Driver) context.Context {
	return context.WithValue(ctx, driverKey{}, driver)
}

// planForDriver is plan, under the run's driver if it has one.
func (r *run) planForDriver(catalogue []*Check, selected Selection) []*job {
	driver, driven := r.ctx.Value(driverKey{}).(Driver)
	if !driven {
		return r.plan(catalogue, selected)
	}
	jobs := r.plan(catalogue, func(check *Check, revision string) bool {
		return selected(check, revision) && driver.Selects(Case{check.ID, revision})
	})
	var cases []Case
	for _, j := range reported(jobs) {
		cases = append(cases, Case{j.check.ID, j.revision})
	}
	driver.Planned(cases)
	return jobs
}
