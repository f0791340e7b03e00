#include "events/media_type.h"

#include <simdutf.h>

#include <algorithm>
#include <initializer_list>
#include <optional>

#include "core/ascii.h"
#include "core/error.h"
#include "core/json.h"
#include "inputs/optional.h"
#include "inputs/table/npy.h"
#include "inputs/table/table_csv.h"
#include "inputs/table/utf8.h"

namespace torchcdk {
namespace {

bool is_one_of(std::string_view type, std::initializer_list<std::string_view> types) {
  return std::ranges::find(types, type) != types.end();
}

/// With several inputs only JSON can tell them apart, so there is no sole encoding.
std::optional<Encoding> sole_encoding(const Spec& spec) {
  if (spec.table) return Encoding::list;
  if (!has_one_main_input(spec.inputs)) return std::nullopt;
  return spec.inputs.front().encoding;
}

[[noreturn]] void refuse_media_type(const Spec& spec) {
  const auto encoding = sole_encoding(spec);
  std::string offered = "application/json or application/jsonlines";
  if (encoding == Encoding::image) offered = "an image file, " + offered;
  if (encoding == Encoding::audio) offered = "an audio file, " + offered;
  if (encoding == Encoding::text) offered = "text/plain, text/csv, " + offered;
  if (encoding == Encoding::base64) offered = "application/octet-stream, " + offered;
  if (encoding == Encoding::list || encoding == Encoding::base64) {
    offered = (spec.table ? "text/csv, " : "text/csv, application/x-npy, ") + offered;
  }
  throw Error(ErrorKind::unsupported_media_type,
              "This model does not take the body's content type. Send " + offered + ".");
}

bool is_json(const Spec& spec, std::string_view text) {
  try {
    parse_request(spec, text);
    return true;
  } catch (const Error&) {
    return false;
  }
}

PayloadFormat json_or_lines(const Spec& spec, std::string_view text) {
  const auto end = text.find_first_of("\r\n");
  const bool lines = end != std::string_view::npos && is_json(spec, text.substr(0, end));
  return lines ? PayloadFormat::json_lines : PayloadFormat::json;
}

/// Prose and pixels may begin with a brace too, but hardly with a brace and a quote.
bool opens_object(std::string_view text) {
  if (!text.starts_with('{')) return false;
  const auto rest = trimmed(text.substr(1));
  return rest == "}" || rest.starts_with('"') || rest.starts_with('\'');
}

PayloadFormat sniff(const Spec& spec, std::string_view bytes) {
  if (is_npy(bytes)) return PayloadFormat::npy;
  const auto encoding = sole_encoding(spec);
  // An MP3 file may begin as UTF-16 does.
  if (encoding == Encoding::base64 || encoding == Encoding::audio) {
    const auto text = trimmed(without_utf8_mark(bytes));
    const bool json = opens_object(text) && simdutf::validate_utf8(text.data(), text.size());
    return json ? json_or_lines(spec, text) : PayloadFormat::binary;
  }

  std::string storage;
  const auto text = trimmed(as_utf8(bytes, "", storage));
  if (opens_object(text)) return json_or_lines(spec, text);
  if (encoding == Encoding::image) return PayloadFormat::binary;
  if (text.find('\0') != std::string_view::npos) refuse_media_type(spec);
  if (encoding == Encoding::text) return PayloadFormat::text;
  if (!encoding || text.starts_with('{') || text.starts_with('[')) return json_or_lines(spec, text);
  return PayloadFormat::csv;
}

/// What `preprocess` takes has nothing to do with the model's inputs.
PayloadFormat format_for_hook(const Spec& spec, std::string_view bytes, std::string_view type) {
  if (is_npy(bytes)) return PayloadFormat::npy;
  const auto text = trimmed(without_utf8_mark(bytes));
  const bool is_text =
      type.starts_with("text/") || (text.find('\0') == std::string_view::npos &&
                                    simdutf::validate_utf8(text.data(), text.size()));
  if (!is_text || type.starts_with("image/") || is_audio_type(type)) return PayloadFormat::binary;
  const bool is_prose = type == "text/plain" && spec.reads_text();
  const bool opens_json = opens_object(text) || (!spec.reads_text() && text.starts_with('['));
  return opens_json && !is_prose ? json_or_lines(spec, text) : PayloadFormat::text;
}

PayloadFormat named_format(const Spec& spec, std::string_view bytes, std::string_view type) {
  if (is_one_of(type, {"application/json", "text/json"}) ||
      (type.starts_with("application/") && type.ends_with("+json"))) {
    return PayloadFormat::json;
  }
  if (is_json_lines_type(type)) return PayloadFormat::json_lines;
  // Browsers on Windows label a .csv file as Excel's.
  if (is_one_of(type, {"text/csv", "application/csv", "text/tab-separated-values",
                       "application/vnd.ms-excel"})) {
    return PayloadFormat::csv;
  }
  if (is_one_of(type, {"application/x-npy", "application/npy"})) return PayloadFormat::npy;
  if (spec.hooks.has_preprocess && !spec.table) return format_for_hook(spec, bytes, type);

  const auto encoding = sole_encoding(spec);
  if ((type.starts_with("image/") || type == "application/x-image") &&
      encoding == Encoding::image) {
    return PayloadFormat::binary;
  }
  if (is_audio_type(type) && encoding == Encoding::audio) return PayloadFormat::binary;
  if (type == "text/plain") {
    if (encoding == Encoding::text) return PayloadFormat::text;
    // A browser's fetch() labels any string so, JSON included.
    const auto format = sniff(spec, bytes);
    if (format != PayloadFormat::binary) return format;
  }
  if (is_one_of(type, {"", "application/octet-stream", "binary/octet-stream",
                       "application/x-www-form-urlencoded"})) {
    return sniff(spec, bytes);
  }
  refuse_media_type(spec);
}

}  // namespace

std::string bare_type(std::string_view header) {
  return lower_case(trimmed(header.substr(0, header.find(';'))));
}

std::string_view header_parameter(std::string_view header, std::string_view name) {
  take_until(header, ';');
  while (!header.empty()) {
    auto key = take_until(header, '=');
    key.remove_prefix(key.rfind(';') + 1);  // parameters before it that have no value
    header = trimmed(header);
    const bool quoted = header.starts_with('"');
    if (quoted) header.remove_prefix(1);
    const auto value = take_until(header, quoted ? '"' : ';');
    if (lower_case(trimmed(key)) == name) return trimmed(value);
    if (quoted) take_until(header, ';');
  }
  return {};
}

bool is_json_lines_type(std::string_view type) {
  return is_one_of(type, {"application/jsonlines", "application/x-jsonlines", "application/jsonl",
                          "application/json-lines", "application/x-ndjson", "application/ndjson"});
}

bool is_audio_type(std::string_view type) {
  return type.starts_with("audio/") || type.starts_with("video/") ||
         is_one_of(type, {"application/ogg", "application/x-audio", "application/x-flac"});
}

JsonDocument parse_request(const Spec& spec, std::string_view text) {
  return spec.table ? table_document(text) : JsonDocument(text);
}

PayloadFormat payload_format(const Spec& spec, std::string_view bytes,
                             std::string_view content_type) {
  const auto format = named_format(spec, bytes, bare_type(content_type));
  const auto encoding = sole_encoding(spec);
  const bool numbers = encoding == Encoding::list || encoding == Encoding::base64;
  if (format == PayloadFormat::npy && (!numbers || spec.table)) refuse_media_type(spec);
  if (format == PayloadFormat::csv && !numbers && encoding != Encoding::text &&
      !(spec.hooks.has_preprocess && opens_with_header(bytes))) {
    refuse_media_type(spec);
  }
  return format;
}

}  // namespace torchcdk
