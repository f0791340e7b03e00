function taskView({ entities }, request) {
  const text = marked(request[model.fields[0].name], entities);
  return entities.length ? [text] : [text, element("p", {}, "Nothing was found.")];
}
