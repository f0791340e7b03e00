#include "events/http/form.h"

#include <array>
#include <cstring>
#include <vector>

#include "core/ascii.h"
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
  if (type == "multipart/form-data") return pick_part(spec, read_parts(content));
  if (type != "application/x-www-form-urlencoded") return content;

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
