#include "events/http/accept.h"

#include <array>
#include <optional>
#include <tuple>

#include "core/ascii.h"
#include "core/error.h"
#include "events/media_type.h"

namespace torchcdk {
namespace {

std::string media_type_of(ReplyFormat format) {
  // In the order of the enum.
  constexpr std::array types{
      "application/json", "application/jsonlines", "text/csv", "application/x-npy", "image/png",
      "image/jpeg",       "text/event-stream"};
  return types.at(static_cast<std::size_t>(format));
}

enum class Fit : std::uint8_t { none, any_type, any_subtype, named };

Fit fit_of(const std::string& range, ReplyFormat format) {
  const auto type = media_type_of(format);
  if (range == type || (format == ReplyFormat::json_lines && is_json_lines_type(range))) {
    return Fit::named;
  }
  if (range == type.substr(0, type.find('/')) + "/*") return Fit::any_subtype;
  return range == "*/*" || range == "*" ? Fit::any_type : Fit::none;
}

struct Liking {
  double quality = 0;
  Fit fit = Fit::none;
  int earliness = 0;
  ReplyType type;

  [[nodiscard]] auto rank() const { return std::tie(quality, fit, earliness); }
};

/// The narrowest range that covers a format speaks for it, so `*/*, text/csv;q=0` bars CSV.
Liking liking_for(std::string_view accept, ReplyFormat format) {
  Liking liking;
  for (int earliness = 0; !accept.empty(); --earliness) {
    const auto entry = take_until(accept, ',');
    const auto range = bare_type(entry);
    const Fit fit = fit_of(range, format);
    if (fit <= liking.fit) continue;
    const double quality = parse_number<double>(header_parameter(entry, "q")).value_or(1);
    liking = {quality, fit, earliness, {format, fit == Fit::named ? range : media_type_of(format)}};
  }
  return liking;
}

}  // namespace

ReplyType negotiate(std::string_view accept, std::initializer_list<ReplyFormat> offers) {
  if (trimmed(accept).empty()) accept = "*/*";
  std::optional<Liking> best;
  for (const auto format : offers) {
    const auto liking = liking_for(accept, format);
    if (liking.quality > 0 && (!best || liking.rank() > best->rank())) best = liking;
  }
  if (best) return best->type;

  const auto offered = join(offers, ", ", media_type_of);
  throw Error(ErrorKind::not_acceptable,
              "The Accept header allows none of the types that this reply has: " + offered + ".");
}

}  // namespace torchcdk
