// Filters the list of answers. It reads only the text of elements, and never writes HTML.
const PAGE_SIZE = 10;

function enableFilters(filters) {
  const search = filters.querySelector("input");
  const selects = [...filters.querySelectorAll("select")];
  const showMore = document.getElementById("show-more");
  const answers = [...document.querySelectorAll("#answer-list blockquote")].map((element) => {
    const values = { question: [element.dataset.question] };
    for (const span of element.querySelectorAll("[data-key]")) {
      (values[span.dataset.key] ??= []).push(span.textContent);
    }
    return { element, values, text: element.textContent.toLowerCase() };
  });
  for (const select of selects.filter((each) => each.options.length === 1)) {
    const values = new Set(answers.flatMap((answer) => answer.values[select.dataset.key] ?? []));
    select.append(...[...values].sort().map((value) => new Option(value, value)));
  }

  let limit = PAGE_SIZE;
  function applyFilters() {
    const words = search.value.toLowerCase().split(/\s+/);
    let matchCount = 0;
    for (const { element, values, text } of answers) {
      const isMatch =
        words.every((word) => text.includes(word)) &&
        selects.every(({ value, dataset }) => !value || values[dataset.key]?.includes(value));
      matchCount += isMatch;
      element.hidden = !isMatch || matchCount > limit;
    }
    const summary = `Showing ${Math.min(limit, matchCount)} of ${matchCount}.`;
    document.getElementById("match-count").textContent = matchCount ? summary : "Nothing matches.";
    showMore.hidden = matchCount <= limit;
  }
  filters.addEventListener("input", () => {
    limit = PAGE_SIZE;
    applyFilters();
  });
  showMore.addEventListener("click", () => {
    limit += 5 * PAGE_SIZE;
    applyFilters();
  });
  filters.hidden = false;
  applyFilters();
}

document.querySelectorAll("#filters").forEach(enableFilters);
window.addEventListener("beforeprint", () => {
  document.querySelectorAll("details").forEach((details) => (details.open = true));
});
