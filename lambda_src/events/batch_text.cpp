#include "events/batch_text.h"

#include <algorithm>

#include "core/json_text.h"

namespace torchcdk {
namespace {

/// An HTTP reply holds the text inside a JSON string, with some headers beside it.
std::size_t wrapped_size(std::string_view text) {
  return text.size() + std::ranges::count_if(text, [](char letter) {
           return letter == '"' || letter == '\\' || letter == '\n';
         });
}

}  // namespace

void BatchText::add(const Outcome& outcome, std::string_view members) {
  const auto* error = std::get_if<Error>(&outcome);
  std::string object;
  try {
    object = error == nullptr ? to_json(std::get<Reply>(outcome), max_bytes_)
                              : Error(error->kind(), "").to_json();
  } catch (const Error& late) {
    if (late.kind() != ErrorKind::timeout) throw;
    return add(late, members);
  }
  if (const auto* reply = std::get_if<Reply>(&outcome);
      reply != nullptr && !reply->empty() && reply->front().is_whole) {
    return add(members.empty() ? object
                               : '{' + std::string(members) + R"("result":)" + object + '}');
  }
  text_.append("{").append(members);
  add(std::string_view(object).substr(1));
  if (error == nullptr) return;
  constexpr std::string_view ending = R"("}})";
  if (distinct_bytes_ > max_bytes_) return;
  const std::string quoted = json_string(error->what());
  const auto [message, is_first] = messages_.insert(quoted.substr(1, quoted.size() - 2));
  gaps_.push_back({text_.size() - ending.size(), &*message, is_first});
  if (is_first) distinct_bytes_ += wrapped_size(*message);
}

void BatchText::add(std::string_view punctuation) {
  text_ += punctuation;
  check_reply_size(text_.size(), max_bytes_);
}

std::string BatchText::finish() && {
  if (gaps_.empty()) return std::move(text_);
  constexpr std::size_t header_bytes = 1024;
  std::size_t room = max_bytes_ - std::min(max_bytes_, wrapped_size(text_) + header_bytes);
  std::size_t owed = distinct_bytes_;  // to the first of each message that is still to come
  std::string whole;
  std::size_t copied = 0;
  for (const Gap& gap : gaps_) {
    const std::size_t size = wrapped_size(*gap.message);
    if (gap.is_first) owed -= size;
    if (size + (gap.is_first ? 0 : owed) > room) continue;
    room -= size;
    whole.append(text_, copied, gap.at - copied).append(*gap.message);
    copied = gap.at;
  }
  return whole.append(text_, copied);
}

}  // namespace torchcdk
