function taskView(reply, { context }) {
  return [marked(context, [{ ...reply, label: "answer" }])];
}
