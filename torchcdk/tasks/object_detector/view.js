function drawBoxes(figure, detections) {
  const { naturalWidth, naturalHeight } = figure.firstChild;
  for (const { index, label, box } of [...detections].reverse()) {
    const [left, top, right, bottom] = box.map((at, n) => at / (n % 2 ? naturalHeight : naturalWidth));
    const style = {
      left: percent(left),
      top: percent(top),
      width: percent(right - left),
      height: percent(bottom - top),
      borderColor: colourOf(index),
    };
    const caption = element("span", { style: { background: colourOf(index) } }, label);
    figure.append(element("div", { className: "box", ariaHidden: "true", style }, caption));
  }
}

function taskView({ detections }, request, figure) {
  drawBoxes(figure, detections);
  if (!detections.length) return [element("p", {}, "Nothing was found.")];
  return [bars(detections.map((one) => [one.label, one.score, colourOf(one.index)]))];
}
