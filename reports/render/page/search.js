// Search is the one thing that needs a script, so its box stays hidden without one.
const search = document.getElementById("search");
if (search) {
  const checks = [...document.querySelectorAll(".check")];
  const update = () => {
    const words = search.value.toLowerCase().split(/\s+/);
    for (const check of checks) {
      const text = check.textContent.toLowerCase();
      check.hidden = !words.every((word) => text.includes(word));
    }
    const anyShown = checks.some((check) => check.offsetParent);
    document.getElementById("matches").textContent = anyShown ? "" : "No check matches.";
  };
  search.hidden = false;
  document.querySelector(".controls").addEventListener("input", update);
}
