const isPicture = (value) => typeof value === "string" && value.startsWith("iVBORw0KGg");

async function pictureView(name, png) {
  const href = `data:image/png;base64,${png}`;
  const image = await loaded(href, name);
  const save = element("a", { href, download: `${name}.png` }, "Save");
  const caption = `${name}, ${image.naturalWidth} × ${image.naturalHeight}. `;
  return [element("p", {}, caption, save), element("figure", { className: "picture" }, image)];
}

async function taskView(reply) {
  const views = Object.entries(reply).map(([name, value]) =>
    isPicture(value) ? pictureView(name, value) : plainView({ [name]: value }),
  );
  return (await Promise.all(views)).flat();
}
