#pragma once

#include "tasks/task.h"

// The task that `input` and `return` describe. It comes in two halves, since a hand-edited handler
// may replace either.
namespace torchcdk::tensors_task {

Tensors read(const TaskService& service, const Request& request);

Reply reply(const TaskService& service, const Tensors& inputs, const ModelOutputs& outputs);

}  // namespace torchcdk::tensors_task
