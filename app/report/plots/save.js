// Saves one figure: as an SVG file, or through the print dialog on a page of its own size.
document.addEventListener("click", ({ target }) => {
  if (!target.dataset.save) return;
  const figure = target.closest("figure");
  const drawing = figure.querySelector("svg");
  if (target.dataset.save === "svg") {
    const text = new XMLSerializer().serializeToString(drawing);
    const link = document.createElement("a");
    link.href = URL.createObjectURL(new Blob([text], { type: "image/svg+xml" }));
    link.download = `${figure.dataset.name}.svg`;
    link.click();
    return;
  }
  const { width, height } = drawing.viewBox.baseVal;
  const copy = drawing.cloneNode(true);
  const style = document.createElement("style");
  style.textContent = `@media screen { body > svg { display: none } }
    @media print { body > :not(svg) { display: none } }
    @page { size: ${width + 2}px ${height + 2}px; margin: 0 }`;
  document.body.append(copy, style);
  addEventListener("afterprint", () => { copy.remove(); style.remove(); }, { once: true });
  print();
});
