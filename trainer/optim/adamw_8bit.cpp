#include "trainer/optim/adamw_8bit.h"

#include <torch/csrc/stable/c/shim.h>

#include <algorithm>
#include <array>
#include <mutex>

#include "adamw8bitSource.h"
#include "trainer/ops/cuda/cuda_kernel.h"

namespace reelsmith::adamw8bit {
namespace {

Codebook makeCodebook(bool isSigned) {
    std::vector<double> values{0, 1};
    for (int decade = 0; decade < 7; ++decade) {
        const int divisions = (isSigned ? 1 : 2) << decade;
        for (int i = 0; i < divisions; ++i) {
            const double value = std::lerp(0.1, 1, (i + 0.5) / divisions) * std::pow(10, decade - 6);
            values.push_back(value);
            if (isSigned) values.push_back(-value);
        }
    }
    std::ranges::sort(values);
    Codebook book{};
    for (int code = 0; code < codeCount; ++code) {
        book.values[code] = static_cast<float>(values.at(code));
        book.bounds[code] = static_cast<float>(std::midpoint(values[std::max(code - 1, 0)], values[code]));
    }
    return book;
}

const Codebook* codebookOn(Device device, bool isSigned) {
    if (device.is_cpu()) return &codebook(isSigned);
    static std::mutex mutex;
    static auto& copies =
        *new std::map<std::pair<int, bool>, Tensor>;  // never freed: CUDA may be gone by then
    const std::scoped_lock lock(mutex);
    Tensor& copy = copies[{device.index(), isSigned}];
    if (!copy.defined()) {
        Codebook book = codebook(isSigned);
        copy = at::from_blob(&book, {sizeof book}, at::kByte).to(device);
    }
    return static_cast<const Codebook*>(copy.const_data_ptr());
}

using Block = std::array<float, blockSize>;

void encode(const Block& values, int count, const Moment& moment, int64_t block) {
    float largest = 0;
    for (int i = 0; i < count; ++i) largest = std::max(largest, std::abs(values[i]));
    moment.maxima[block] = largest;
    const float scale = normaliser(largest);
    unsigned char* codes = moment.codes + block * blockSize;
    for (int i = 0; i < count; ++i) codes[i] = nearestCode(*moment.book, values[i] * scale);
}

void updateBlocks(int64_t begin, int64_t end, void* arguments) {
    const Arguments a = *static_cast<const Arguments*>(arguments);
    Block means{};
    Block squares{};
    for (int64_t block = begin; block < end; ++block) {
        const int64_t first = block * blockSize;
        const auto count = static_cast<int>(std::min<int64_t>(blockSize, a.count - first));
        for (int k = 0; k < count; ++k) {
            const int64_t i = first + k;
            means[k] = a.mean.book->values[a.mean.codes[i]] * a.mean.maxima[block];
            squares[k] = a.square.book->values[a.square.codes[i]] * a.square.maxima[block];
            a.weights[i] = advance(a, a.weights[i], a.gradients[i], means[k], squares[k]);
        }
        encode(means, count, a.mean, block);
        encode(squares, count, a.square, block);
    }
}

}  // namespace

const Codebook& codebook(bool isSigned) {
    static const std::array books{makeCodebook(false), makeCodebook(true)};
    return books.at(isSigned ? 1 : 0);
}

// The codes are zero's own, so that a piece's padding stays zero beside maxima from a checkpoint. The step
// stays on the host, where the corrections are worked out.
NamedTensors emptyState(const Tensor& parameter) {
    const auto codes = [&](bool isSigned) {
        return at::full(parameter.sizes(), nearestCode(codebook(isSigned), 0),
                        parameter.options().dtype(at::kByte));
    };
    const auto maxima = [&] { return at::zeros({blockCount(parameter.numel())}, parameter.options()); };
    return {{"state1", codes(true)},
            {"state2", codes(false)},
            {"absmax1", maxima()},
            {"absmax2", maxima()},
            {"step", at::zeros({}, at::kLong)}};
}

Arguments beginUpdate(const Tensor& parameter, const NamedTensors& state, const AdamWOptions& options,
                      double rate, double decay) {
    TORCH_CHECK(parameter.is_contiguous() && parameter.grad().is_contiguous());
    const auto step = static_cast<double>(++*state.at("step").data_ptr<int64_t>());
    const auto moment = [&](const std::string& number) {
        return Moment{state.at("state" + number).data_ptr<uint8_t>(),
                      state.at("absmax" + number).data_ptr<float>(),
                      codebookOn(parameter.device(), number == "1")};
    };
    return {.weights = parameter.data_ptr<float>(),
            .gradients = parameter.grad().data_ptr<float>(),
            .mean = moment("1"),
            .square = moment("2"),
            .count = parameter.numel(),
            .meanShare = static_cast<float>(1 - options.beta1),
            .squareShare = static_cast<float>(1 - options.beta2),
            .rootCorrection = static_cast<float>(1 / std::sqrt(1 - std::pow(options.beta2, step))),
            .epsilon = static_cast<float>(options.epsilon),
            .stepSize = static_cast<float>(rate / (1 - std::pow(options.beta1, step))),
            .shrinking = static_cast<float>(1 - rate * decay)};
}

void update(const Tensor& parameter, const NamedTensors& state, const AdamWOptions& options, double rate,
            double decay) {
    parameter.mutable_grad() = parameter.grad().contiguous();
    Arguments arguments = beginUpdate(parameter, state, options, rate, decay);
    const int64_t blocks = blockCount(parameter.numel());
    if (parameter.is_cuda()) {
        static CudaKernel kernel(adamw8bitSource, "updateAdamW8bit");
        constexpr int blocksPerGroup = threadsPerGroup / warpLanes;
        kernel.launch(parameter.device(), (blocks + blocksPerGroup - 1) / blocksPerGroup, threadsPerGroup,
                      &arguments);
    } else {
        // at::parallel_for would need this file to bring a second OpenMP runtime; this uses LibTorch's own.
        TORCH_CHECK(torch_parallel_for(0, blocks, /*grain_size=*/16, updateBlocks, &arguments) ==
                    AOTI_TORCH_SUCCESS);
    }
}

}  // namespace reelsmith::adamw8bit
