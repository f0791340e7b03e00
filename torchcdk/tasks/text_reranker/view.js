function taskView({ ranks }, { texts }) {
  return [bars(ranks.map((one) => [texts[one.index], one.score]))];
}
