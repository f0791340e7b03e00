// Prints how many billion products a second one core does: first at its peak, and then in each
// layer.

#include <algorithm>
#include <chrono>
#include <cstdio>
#include <string>
#include <vector>

#include "kernels/kernels.h"

using namespace torchcdk::kernels;

namespace {

struct Timed {
  std::string name;
  double products;
  std::function<void()> run;
  double seconds = 1e9;
};

constexpr int peak_rounds = 20'000;

/// The product's inner loop, with nothing around it and its operands in the first cache.
void sixteen_bit_peak() {
  alignas(64) static const char operands[128]{};
  for (int round = 0; round < peak_rounds; ++round) {
    asm volatile(
        ".macro row left, right\n vpbroadcastd 64(%0), %%ymm14\n"
        "vpmaddwd %%ymm12, %%ymm14, %%ymm15\n vpmaddwd %%ymm13, %%ymm14, %%ymm14\n"
        "vpaddd %%ymm15, %%ymm\\left, %%ymm\\left\n vpaddd %%ymm14, %%ymm\\right, %%ymm\\right\n "
        ".endm\n"
        ".rept 4\n vmovdqu (%0), %%ymm12\n vmovdqu 32(%0), %%ymm13\n"
        "row 0, 1\n row 2, 3\n row 4, 5\n row 6, 7\n row 8, 9\n row 10, 11\n"
        ".endr\n .purgem row" ::"r"(operands));
  }
  asm volatile("vzeroupper");
}

void float_peak() {
  for (int round = 0; round < peak_rounds; ++round) {
    asm volatile(
        ".rept 4\n .irp sum, 0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11\n"
        "vfmadd231ps %%ymm12, %%ymm13, %%ymm\\sum\n .endr\n .endr" ::);
  }
  asm volatile("vzeroupper");
}

/// Winograd's products are counted as they are done, and not as those that they stand for.
Timed layer(std::string name, Method method, Slide down, Slide across, std::size_t channels,
            std::size_t columns) {
  Windows windows{nullptr, 1, down, across, channels};
  const std::size_t width = method == Method::gathered ? channels * windows.taps() : channels;
  const std::size_t length =
      divided_up(divided_up(width, divided_up(width, longest_segment)), 8) * 8;
  Weights weights{.segments = {width, length}, .columns = columns};
  if (method != Method::gathered) weights.taps = method == Method::winograd ? 16 : windows.taps();
  const std::size_t count = weights.panels() * weights.depth() * panel_width;
  const std::size_t rows = method == Method::winograd
                               ? divided_up(down.places, 2) * divided_up(across.places, 2)
                               : windows.count();
  return {std::move(name), static_cast<double>(rows * weights.taps * width * columns),
          [=, values = std::vector<std::int16_t>(count, 1),
           steps = std::vector<float>(count / length, 1),
           input = std::vector<float>(down.size * across.size * channels, 1),
           result = std::vector<float>(windows.count() * columns)]() mutable {
            windows.values = input.data();
            weights.values = values.data();
            weights.steps = steps.data();
            with_avx2().convolve(windows, method, weights, {result.data()}, {});
          }};
}

Timed product(const std::string& model, std::size_t rows, std::size_t width, std::size_t columns) {
  const auto name = model + ", " + std::to_string(rows) + " x " + std::to_string(width) + " x " +
                    std::to_string(columns);
  return layer(name, Method::direct, {}, {.size = rows, .places = rows}, width, columns);
}

Timed convolution(const char* name, Method method, Slide slide, std::size_t channels,
                  std::size_t columns) {
  return layer(name, method, slide, slide, channels, columns);
}

}  // namespace

int main() {
  std::vector<Timed> all{
      {"the core's 16-bit peak", peak_rounds * 48.0 * 16, sixteen_bit_peak},
      {"its float peak", peak_rounds * 48.0 * 8, float_peak},
      product("MiniLM", 40, 384, 384),
      product("MiniLM", 40, 384, 1536),
      product("MiniLM", 256, 1536, 384),
      product("BERT", 40, 768, 3072),
      product("ViT", 197, 3072, 768),
      product("DETR", 40'000, 64, 256),
      convolution("ResNet, 7x7 on the photo", Method::gathered, {224, 7, 2, 1, 3, 112}, 3, 64),
      convolution("ResNet, Winograd, 64 channels", Method::winograd, {56, 3, 1, 1, 1, 56}, 64, 64),
      convolution("ResNet, Winograd, 256 channels", Method::winograd, {14, 3, 1, 1, 1, 14}, 256,
                  256),
      convolution("ResNet, direct, 512 channels", Method::direct, {7, 3, 1, 1, 1, 7}, 512, 512)};
  // They take turns, and each keeps its best, since the machine is shared.
  for (int round = 0; round < 200; ++round) {
    for (Timed& one : all) {
      const auto start = std::chrono::steady_clock::now();
      one.run();
      const std::chrono::duration<double> taken = std::chrono::steady_clock::now() - start;
      one.seconds = std::min(one.seconds, taken.count());
    }
  }
  for (const Timed& one : all)
    std::printf("%s\t%f\n", one.name.c_str(), one.products / one.seconds / 1e9);
}
