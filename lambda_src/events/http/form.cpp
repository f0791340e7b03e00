#include "events/http/form.h"

#include <simdutf.h>

#include <algorithm>
#include <array>
#include <cstring>
#include <set>
#include <vector>

#include "core/ascii.h"
#include "core/base64.h"
#include "core/error.h"
#include "core/json_text.h"
#include "events/media_type.h"
#include "handler/known_options.h"
#include "inputs/optional.h"

namespace torchcdk {
namespace {

constexpr std::size_t most_parts = 1000;

[[noreturn]] void refuse_form(const std::string& cause) {
  throw invalid_input("The form " + cause + ".");
}

std::array<std::string_view, 3> field_names(const Spec& spec) {
  return {has_one_main_input(spec.inputs) ? std::string_view(spec.inputs.front().name) : "data",
          "data", "body"};
}

/// Only the model's field is read from a form.
void refuse_option_field(const Spec& spec, std::string_view name) {
  if (name == "parameters" ? is_input_field(spec.inputs, name) : !is_option(spec, name)) return;
  refuse_form("has the option " + json_string(name) + ", which is read only from JSON");
}

/// `text` runs from the end of one boundary to the start of the next.
FormPart read_part(std::string_view text) {
  FormPart part;
  take_until(text, '\n');
  for (auto line = trimmed(take_until(text, '\n')); !line.empty();
       line = trimmed(take_until(text, '\n'))) {
    const auto name = lower_case(take_until(line, ':'));
    if (name == "content-disposition") part.name = header_parameter(line, "name");
    if (name == "content-type") part.content.type = trimmed(line);
  }
  part.content.bytes = text;
  return part;
}

Content pick_part(const Spec& spec, const std::vector<FormPart>& parts) {
  if (parts.size() == 1) return parts.front().content;
  for (const auto& part : parts) refuse_option_field(spec, part.name);
  for (const auto name : field_names(spec)) {
    const FormPart* found = nullptr;
    for (const auto& part : parts) {
      if (part.name != name) continue;
      if (found != nullptr)
        refuse_form("has the field " + json_string(name) + " twice; send one a request");
      found = &part;
    }
    if (found != nullptr) return found->content;
  }
  refuse_form("has no field " + json_string(field_names(spec).front()));
}

/// For `preprocess`, a form's fields are those of a JSON request. A file is in base64.
class OwnFields {
 public:
  void add(std::string_view name, std::string_view bytes, std::string_view type = "") {
    if (!names_.emplace(name).second) refuse_form("has the field " + json_string(name) + " twice");
    const bool is_text = (type.empty() || type.starts_with("text/")) &&
                         simdutf::validate_utf8(bytes.data(), bytes.size());
    members_ += (members_.empty() ? "" : ",") + json_string(name) + ':' +
                (is_text ? json_string(bytes) : '"' + encode_base64(bytes) + '"');
  }

  Content as_json(std::string& storage) const {
    storage = '{' + members_ + '}';
    return {storage, "application/json"};
  }

 private:
  std::set<std::string> names_;
  std::string members_;
};

Content own_parts(const Spec& spec, const std::vector<FormPart>& parts, std::string& storage) {
  if (parts.size() == 1) {
    const auto& [name, content] = parts.front();
    const auto type = bare_type(content.type);
    const bool holds_requests = type == "text/csv" || type.find("json") != std::string::npos;
    if (holds_requests || name == field_names(spec).front()) return content;
  }
  OwnFields fields;
  for (const auto& [name, content] : parts) fields.add(name, content.bytes, content.type);
  return fields.as_json(storage);
}

/// curl gives a form's type to any body, but a form opens with a name and holds no bare space.
bool is_encoded_form(std::string_view body) {
  const auto stop = body.find_first_of("={[\"");
  return stop != std::string_view::npos && stop > 0 && body[stop] == '=' &&
         std::ranges::all_of(body, [](char c) { return c > ' '; });
}

Content own_pairs(std::string_view body, std::string& storage) {
  OwnFields fields;
  while (!body.empty()) {
    auto value = take_until(body, '&');
    const auto name = form_decoded(take_until(value, '='));
    fields.add(name, form_decoded(value));
  }
  return fields.as_json(storage);
}

}  // namespace

std::vector<FormPart> read_parts(Content form) {
  const auto boundary = header_parameter(form.type, "boundary");
  if (boundary.empty()) refuse_form("has no boundary in its Content-Type");
  const auto divider = "\r\n--" + std::string(boundary);
  auto rest = form.bytes;
  const auto take_until_divider = [&](std::string_view mark) {
    // Unlike `find`, memmem takes linear time whatever the bytes.
    const void* found =
        rest.empty() ? nullptr : memmem(rest.data(), rest.size(), mark.data(), mark.size());
    if (found == nullptr) refuse_form("is cut short: its closing boundary is missing");
    const auto piece = rest.substr(0, static_cast<const char*>(found) - rest.data());
    rest.remove_prefix(piece.size() + mark.size());
    return piece;
  };
  take_until_divider(std::string_view(divider).substr(2));
  std::vector<FormPart> parts;
  while (!rest.starts_with("--")) {
    if (parts.size() == most_parts)
      refuse_form("has over " + std::to_string(most_parts) + " fields");
    parts.push_back(read_part(take_until_divider(divider)));
  }
  return parts;
}

Content unwrap_form(const Spec& spec, Content content, std::string& storage) {
  const auto type = bare_type(content.type);
  const bool is_own = spec.hooks.has_preprocess;
  if (type == "multipart/form-data") {
    const auto parts = read_parts(content);
    return is_own ? own_parts(spec, parts, storage) : pick_part(spec, parts);
  }
  if (type != "application/x-www-form-urlencoded") return content;
  if (is_own && is_encoded_form(content.bytes)) return own_pairs(content.bytes, storage);

  // curl gives this type to any body, so only one that opens with the field's name is a form.
  for (const auto name : field_names(spec)) {
    if (!content.bytes.starts_with(std::string(name) + "=")) continue;
    auto value = content.bytes.substr(name.size() + 1);
    // A form never holds a bare space. Where one does, the text was typed, and is taken as it is.
    if (value.find(' ') != std::string_view::npos) return {value, ""};
    storage = form_decoded(take_until(value, '&'));
    while (!value.empty()) {
      auto field = take_until(value, '&');
      refuse_option_field(spec, take_until(field, '='));
    }
    return {storage, ""};
  }
  return content;
}

}  // namespace torchcdk
