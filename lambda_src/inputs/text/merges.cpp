#include "inputs/text/merges.h"

#include <array>
#include <bit>
#include <functional>
#include <limits>
#include <memory_resource>
#include <queue>
#include <utility>

#include "core/stoppable.h"

namespace torchcdk::text {
namespace {

constexpr std::uint32_t none = std::numeric_limits<std::uint32_t>::max();

/// A token's live neighbours. One that was joined to the token before it has no `next`.
struct Links {
  std::uint32_t previous;
  std::uint32_t next;
};

}  // namespace

Merges::Merges(std::vector<Rule> rules)
    : rules_(std::move(rules)), ranks_(std::bit_ceil(2 * rules_.size() + 1)) {
  std::uint32_t rank = 0;
  for (const auto& rule : rules_) ranks_[slot_of(rule.left, rule.right)] = ++rank;
}

std::size_t Merges::slot_of(TokenId left, TokenId right) const {
  constexpr std::uint64_t golden_ratio = 0x9E3779B97F4A7C15;
  const std::uint64_t hash = ((left * golden_ratio) ^ right) * golden_ratio;
  const std::size_t mask = ranks_.size() - 1;
  std::size_t slot = (hash >> 32U) & mask;
  for (; ranks_[slot] != 0; slot = (slot + 1) & mask) {
    const auto& rule = rules_[ranks_[slot] - 1];
    if (rule.left == left && rule.right == right) break;
  }
  return slot;
}

void Merges::apply(Parts& word) const {
  if (word.size() < 2) return;
  const auto size = static_cast<std::uint32_t>(word.size());
  std::array<std::byte, 2048> scratch;  // spares a usual word any allocation
  std::pmr::monotonic_buffer_resource memory(scratch.data(), scratch.size());
  std::pmr::vector<Links> links(size, &memory);
  for (std::uint32_t at = 0; at < size; ++at) links[at] = {at - 1, at + 1};
  links.front().previous = links.back().next = none;

  // A candidate is a rank and then a position, so the least is the best rule at its leftmost place.
  std::pmr::vector<std::uint64_t> room(&memory);
  room.reserve(size);
  std::priority_queue candidates(std::greater<>{}, std::move(room));
  const auto offer = [&](std::uint32_t at) {
    keep_to_deadline(1);
    if (at == none || links[at].next == none) return;
    const std::uint64_t rank = ranks_[slot_of(word[at].id, word[links[at].next].id)];
    if (rank != 0) candidates.push((rank << 32U) | at);
  };
  for (std::uint32_t at = 0; at < size; ++at) offer(at);

  while (!candidates.empty()) {
    const auto& rule = rules_[(candidates.top() >> 32U) - 1];
    const auto at = static_cast<std::uint32_t>(candidates.top());
    candidates.pop();
    keep_to_deadline(1);
    const auto next = links[at].next;
    if (next == none || word[at].id != rule.left || word[next].id != rule.right) continue;
    word[at].id = rule.joined;
    word[at].end = word[next].end;
    links[at].next = std::exchange(links[next].next, none);
    if (links[at].next != none) links[links[at].next].previous = at;
    offer(links[at].previous);
    offer(at);
  }

  std::size_t count = 0;
  for (std::uint32_t at = 0; at != none; at = links[at].next) word[count++] = word[at];
  word.resize(count);
}

}  // namespace torchcdk::text
