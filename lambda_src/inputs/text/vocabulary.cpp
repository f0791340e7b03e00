#include "inputs/text/vocabulary.h"

#include <algorithm>
#include <bit>
#include <utility>

#include "core/error.h"

namespace torchcdk::text {
namespace {

constexpr auto crc_steps = [] {
  std::array<std::uint32_t, 256> steps{};
  for (std::uint32_t byte = 0; byte < steps.size(); ++byte) {
    std::uint32_t crc = byte;
    for (int bit = 0; bit < 8; ++bit) crc = (crc >> 1U) ^ ((crc & 1U) * 0xEDB88320U);
    steps[byte] = crc;
  }
  return steps;
}();

/// Whether every search ends, and stays inside the tables.
bool is_sound(const Vocabulary::Tables& tables) {
  const auto size = tables.ids.size();
  const auto below_size = [&](std::uint32_t id) { return id < size; };
  return tables.bounds.size() == size + 1 && std::ranges::is_sorted(tables.bounds) &&
         tables.bounds.back() == tables.letters.size() &&
         std::has_single_bit(tables.slots.size()) && std::ranges::max(tables.slots) <= size &&
         std::ranges::find(tables.slots, 0U) != tables.slots.end() &&
         (tables.scores.empty() ||
          (tables.scores.size() == size && std::ranges::all_of(tables.ids, below_size)));
}

}  // namespace

std::uint32_t token_hash(std::string_view bytes, std::uint32_t so_far) {
  std::uint32_t crc = ~so_far;
  for (const char byte : bytes) {
    crc = (crc >> 8U) ^ crc_steps[(crc ^ static_cast<unsigned char>(byte)) & 0xFFU];
  }
  return ~crc;
}

Vocabulary::Vocabulary(const Tables& tables, std::unique_ptr<const MappedFile> file)
    : tables_(tables), file_(std::move(file)) {
  if (!is_sound(tables)) throw init_error("Its vocabulary is damaged.");
  for (std::size_t position = 0; position < tables_.ids.size(); ++position) {
    longest_ = std::max(longest_, token_at(position).size());
    if (tables_.ids[position] != position) displaced_[tables_.ids[position]] = position;
  }
}

TokenId Vocabulary::at(std::string_view token) const {
  if (const auto id = find(token)) return *id;
  throw init_error("The vocabulary lacks \"" + std::string(token) + "\".");
}

std::string_view Vocabulary::token(TokenId id) const {
  if (id < tables_.ids.size() && tables_.ids[id] == id) return token_at(id);
  const auto found = displaced_.find(id);
  return found == displaced_.end() ? std::string_view() : token_at(found->second);
}

std::string_view Vocabulary::token_at(std::size_t position) const {
  const auto start = tables_.bounds[position];
  return {tables_.letters.data() + start, tables_.bounds[position + 1] - start};
}

std::size_t Vocabulary::slot_of(std::string_view token, std::uint32_t hash) const {
  const auto slots = tables_.slots;
  const std::size_t mask = slots.size() - 1;
  std::size_t slot = hash & mask;
  while (slots[slot] != 0 && token_at(slots[slot] - 1) != token) slot = (slot + 1) & mask;
  return slot;
}

ByteTokens::ByteTokens(const Vocabulary& vocabulary) {
  constexpr std::string_view digits = "0123456789ABCDEF";
  for (std::size_t byte = 0; byte < ids_.size(); ++byte) {
    ids_[byte] = vocabulary.find(std::string("<0x") + digits[byte / 16] + digits[byte % 16] + '>');
  }
}

bool ByteTokens::cover(std::string_view bytes) const {
  return std::ranges::all_of(
      bytes, [&](char byte) { return ids_[static_cast<unsigned char>(byte)].has_value(); });
}

}  // namespace torchcdk::text
