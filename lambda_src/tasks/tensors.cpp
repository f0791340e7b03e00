#include "tasks/tensors.h"

#include <optional>

#include "engines/fitted.h"
#include "inputs/read.h"
#include "outputs/fields.h"
#include "tasks/tables.h"

namespace torchcdk::tensors_task {

Tensors read(const TaskService& service, const Request& request) {
  if (const auto prompt = service.prompt_for(request)) {
    std::vector<Input> prompted(service.inputs.begin(), service.inputs.end());
    for (Input& input : prompted) {
      if (input.encoding == Encoding::text) input.prompt = *prompt;
    }
    return read_inputs(prompted, request);
  }
  if (service.table == nullptr) return read_inputs(service.inputs, request);
  return tables::read(*service.table, request);
}

Reply reply(const TaskService& service, const Tensors& inputs, const ModelOutputs& outputs) {
  std::optional<Tensor> mask;
  if (const auto& source = service.manifest.fit.mask; source && source->input < inputs.size()) {
    mask = fitted(service.manifest.fit, *source, inputs);
  }
  Reply fields;
  for (const auto& output : service.outputs) {
    fields.push_back(make_field(output, outputs, service.engine, service.labels, mask));
  }
  return fields;
}

}  // namespace torchcdk::tensors_task
