#include "tasks/candidates.h"

#include <algorithm>
#include <map>
#include <string_view>

#include "core/ascii.h"
#include "outputs/presets.h"

namespace torchcdk::candidates {
namespace {

// torchcdk/tasks/candidates.py has the same limits.
constexpr std::size_t most_labels = 1000;
constexpr std::size_t most_bytes = 4096;
constexpr std::string_view place_of_label = "{}";

std::string entry(std::size_t index) { return "Entry [" + std::to_string(index) + "]"; }

/// A list, or a string with commas between them, as transformers' pipeline also takes.
std::vector<std::string> labels_in(Json value, std::string_view field) {
  std::vector<std::string> labels;
  std::map<std::string_view, std::size_t> places;
  const auto add = [&](std::string_view label) {
    const std::size_t index = labels.size();
    if (index == most_labels) {
      throw bad_field(field, "It has more than " + std::to_string(most_labels) + " labels.");
    }
    if (trimmed(label).empty()) throw bad_field(field, entry(index) + " is empty.");
    if (label.size() > most_bytes) {
      throw bad_field(field, entry(index) + " has over " + std::to_string(most_bytes) + " bytes.");
    }
    if (const auto [first, is_new] = places.emplace(label, index); !is_new) {
      throw bad_field(field, entry(index) + " repeats entry [" + std::to_string(first->second) +
                                 "], and the two would share one score.");
    }
    labels.emplace_back(label);
  };
  if (value.is_string()) {
    for (std::string_view rest(value); !rest.empty();) {
      if (const auto label = trimmed(take_until(rest, ',')); !label.empty()) add(label);
    }
  } else if (value.is_array()) {
    for (const Json label : simdjson::dom::array(value)) {
      if (!label.is_string()) {
        throw bad_field(field, entry(labels.size()) + " is " + std::string(kind_of(label)) +
                                   "; expected a string.");
      }
      add(std::string_view(label));
    }
  } else {
    throw wrong_kind(value, field, "a list of strings");
  }
  if (labels.empty()) throw bad_field(field, "It is empty. Give at least one label.");
  return labels;
}

std::vector<std::string> hypotheses_of(std::span<const std::string> labels, std::string_view form) {
  const auto place = form.find(place_of_label);
  const auto braces = std::ranges::count_if(form, [](char c) { return c == '{' || c == '}'; });
  if (place == std::string_view::npos || braces != std::ssize(place_of_label)) {
    throw bad_field("hypothesis_template",
                    R"(It needs one {} for the label and no other brace, as "It is about {}.")"
                    " has.");
  }
  if (form.size() > most_bytes) {
    throw bad_field("hypothesis_template", "It has over " + std::to_string(most_bytes) + " bytes.");
  }
  std::vector<std::string> hypotheses(labels.size(), std::string(form));
  for (std::size_t index = 0; index < labels.size(); ++index) {
    hypotheses[index].replace(place, place_of_label.size(), labels[index]);
  }
  return hypotheses;
}

}  // namespace

Defaults Defaults::from(const Setting& planned) {
  Defaults defaults{.hypothesis_template = planned["hypothesis_template"].text()};
  for (const Setting& label : planned["labels"].list()) defaults.labels.push_back(label.text());
  return defaults;
}

Reply Choice::reply(std::span<const double> logits, ScoreActivation activation) const {
  const Tensor scores(DType::f64, {std::ssize(logits)});
  std::ranges::copy(logits, scores.values<double>().begin());
  Reply made;
  made.push_back({"classes", best_classes(scores, top_k, labels, activation)});
  return made;
}

std::optional<Choice> read(const RequestOptions& asked, const Defaults& defaults,
                           const Output& classes) {
  const auto ours = asked.find("labels");
  const auto theirs = asked.find("candidate_labels");
  if (ours && theirs) {
    throw bad_field("candidate_labels", R"(It is another name for "labels". Send only one.)");
  }
  Choice choice{.labels = ours     ? labels_in(*ours, "labels")
                          : theirs ? labels_in(*theirs, "candidate_labels")
                                   : defaults.labels,
                .top_k = asked.count("top_k").value_or(classes.top_k)};
  if (choice.labels.empty()) return std::nullopt;
  choice.hypotheses = hypotheses_of(
      choice.labels, asked.text("hypothesis_template").value_or(defaults.hypothesis_template));
  return choice;
}

Error too_long(std::size_t index, std::size_t most) {
  return bad_field("labels", entry(index) + ", in its template, has more than " +
                                 std::to_string(most) +
                                 " tokens, and a label is never cut. Shorten it.");
}

}  // namespace torchcdk::candidates
