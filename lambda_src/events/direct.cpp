#include "events/direct.h"

#include <algorithm>
#include <utility>

#include "events/batch_text.h"
#include "handler/describe.h"
#include "handler/explain.h"

namespace torchcdk {
namespace {

std::string answer_instances(Handler& handler, Json batch, Context& context, std::size_t max_bytes,
                             const ErrorWatcher& watcher) {
  const Json instances = *member(batch, "instances");
  const auto columns = member(batch, "columns");
  simdjson::dom::array list;
  if (instances.get(list) != simdjson::SUCCESS) {
    throw Error(ErrorKind::invalid_input, "Field \"instances\": Got " +
                                              std::string(kind_of(instances)) +
                                              "; expected a list of requests.");
  }
  // The list has no random access, and an index of it would take more memory than its text.
  auto item = list.begin();
  std::size_t reached = 0;
  const auto source = [&](std::size_t index) {
    for (; reached < index; ++reached) ++item;
    return Instance{*item, columns};
  };
  return answer_batch(handler, length_of(list), source, context, max_bytes, watcher);
}

}  // namespace

std::string answer_batch(Handler& handler, std::size_t count, const RequestSource& source,
                         Context& context, std::size_t max_bytes, const ErrorWatcher& watcher) {
  BatchText text(R"({"predictions":[)", max_bytes);
  const auto append = [&](std::size_t index, const Outcome& outcome) {
    const StageTimer timer(context.postprocess);
    if (const auto* error = std::get_if<Error>(&outcome); error != nullptr && watcher)
      watcher(*error);
    if (index > 0) text.add(",");
    text.add(outcome);
  };
  predict_batch(handler, count, source, append, context);
  text.add("]}");
  return std::move(text).finish();
}

Action action_of(const Spec& spec, Json request) {
  const auto is_input = [&](std::string_view name) {
    return std::ranges::find(spec.inputs, name, &Input::name) != spec.inputs.end();
  };
  const auto action = is_input("action") ? std::nullopt : string_member(request, "action");
  if (action == "explain") return Action::explain;
  const auto has = [&](std::string_view name) { return member(request, name).has_value(); };
  const auto is_given = [&](const Input& input) {
    return has(input.name) || (spec.inputs.size() == 1 && !input.columns.empty() &&
                               std::ranges::all_of(input.columns, has));
  };
  if (std::ranges::any_of(spec.inputs, is_given)) return Action::predict;
  if (action == "describe") return Action::describe;
  return member(request, "instances") ? Action::batch : Action::predict;
}

std::string answer_direct(Handler& handler, Json request, Context& context, std::size_t max_bytes,
                          const ErrorWatcher& watcher) {
  const Action action = action_of(handler.spec(), request);
  if (action == Action::describe) return describe(handler);
  if (action == Action::batch) {
    return answer_instances(handler, request, context, max_bytes, watcher);
  }
  const Reply reply = action == Action::explain ? explain(handler, request, context)
                                                : predict(handler, request, context);
  const StageTimer timer(context.postprocess);
  return to_json(reply, max_bytes);
}

}  // namespace torchcdk
