for (const button of document.querySelectorAll("#scores th button")) {
  button.addEventListener("click", () => {
    const heading = button.parentElement;
    const sign = heading.getAttribute("aria-sort") === "descending" ? 1 : -1;
    for (const other of heading.parentElement.cells) other.removeAttribute("aria-sort");
    heading.setAttribute("aria-sort", sign > 0 ? "ascending" : "descending");
    const body = heading.closest("table").tBodies[0];
    const key = (row) => row.cells[heading.cellIndex].dataset.value;
    const order = (a, b) => (heading.cellIndex ? a - b : a.localeCompare(b));
    const scored = [...body.rows].filter((row) => key(row) !== undefined);
    body.prepend(...scored.sort((a, b) => sign * order(key(a), key(b))));
  });
}
