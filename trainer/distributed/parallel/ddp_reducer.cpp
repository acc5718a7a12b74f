#include "trainer/distributed/parallel/ddp_reducer.h"

#include <torch/csrc/autograd/function.h>
#include <torch/csrc/autograd/functions/utils.h>
#include <torch/csrc/autograd/utils/lambda_post_hook.h>
#include <torch/csrc/distributed/c10d/reducer.hpp>
#include <torch/version.h>

#include "trainer/distributed/comm/native.h"

namespace reelsmith {

namespace {

/// Keeps its initial buckets. c10d's reducer would record the order of gradients without end, to rebuild
/// them.
struct StaticBucketReducer : c10d::Reducer {
    template <typename... Arguments>
    explicit StaticBucketReducer(Arguments&&... arguments)
        : c10d::Reducer(std::forward<Arguments>(arguments)...) {
        has_rebuilt_bucket_ = true;
    }
};

/// Passes the loss's gradient on, and has an edge with an undefined gradient to every parameter.
class ReachAllBackward : public torch::autograd::Node {
protected:
    std::vector<Tensor> apply(std::vector<Tensor>&& gradients) override {
        gradients.resize(num_outputs());
        return std::move(gradients);
    }
};

/// `loss`, but its backward pass also calls the hooks of the `parameters` that it does not depend on.
Tensor reachingAll(const Tensor& loss, const std::vector<Tensor>& parameters) {
    const auto node = std::make_shared<ReachAllBackward>();
    node->set_next_edges(torch::autograd::collect_next_edges(loss, parameters));
    Tensor result = loss.variable_data();
    torch::autograd::set_history(result, node);
    return result;
}

}  // namespace

// find_unused_parameters would all-reduce its flags on the device, and the host would wait for that.
DdpReducer::DdpReducer(const std::vector<Tensor>& parameters, ProcessGroup group)
    : group_(std::move(group)),
      parameters_(parameters),
      used_(std::make_shared<std::vector<int32_t>>(parameters.size())) {
    std::vector<std::shared_ptr<torch::autograd::Node>> accumulators;  // until the reducer holds them
    for (size_t i = 0; i < parameters.size(); ++i) {
        const auto note = [used = used_, i, parameter = parameters[i]](const auto& outputs,
                                                                       const auto& /*inputs*/) {
            used->at(i) = parameter.grad().defined() ? 1 : 0;
            return outputs;
        };
        accumulators.emplace_back(torch::autograd::impl::grad_accumulator(parameters[i]))
            ->add_post_hook(std::make_unique<torch::autograd::utils::LambdaPostHook>(note));
    }

    const Device device = parameters.at(0).device();
    const auto kind = device.is_cpu() ? c10d::ProcessGroup::GLOO : c10d::ProcessGroup::NCCL;
    const auto ranks = c10::make_intrusive<c10d::ProcessGroup>(group_.native().store.native().store,
                                                               group_.rank(), group_.size());
    ranks->setBackend(device.type(), kind, group_.native().backendFor(device));
    ranks->setDefaultBackend(kind);

    // The first parameters get their gradients last, with nothing left to overlap, so their bucket is small.
    auto buckets = std::get<0>(c10d::compute_bucket_assignment_by_size(
        parameters, {c10d::kDefaultFirstBucketBytes, c10d::kDefaultBucketBytesCap}));
    std::ranges::reverse(buckets);
    reducer_ = std::make_shared<StaticBucketReducer>(
        parameters, buckets, ranks, std::vector<bool>(), c10d::kDefaultBucketBytesCap,
        /*find_unused_parameters=*/false, /*gradient_as_bucket_view=*/true,
        std::unordered_map<size_t, std::string>(), c10d::kDefaultFirstBucketBytes,
        /*skip_all_reduce_unused_params=*/false, /*use_python_reducer=*/false
#if TORCH_VERSION_MAJOR > 2 || TORCH_VERSION_MINOR >= 11
        ,
        std::vector<int64_t>()
#endif
    );
}

void DdpReducer::backward(const Tensor& loss, bool isLast) const {
    if (!isLast) return loss.backward();
    reducer_->prepare_for_forward();
    reducer_->prepare_for_backward({});
    group_.guardedWait([&] { reachingAll(loss, parameters_).backward(); });
    group_.allReduce(at::from_blob(used_->data(), {std::ssize(*used_)}, at::kInt)).wait();
    for (size_t i = 0; i < parameters_.size(); ++i) {
        if (used_->at(i) == 0) parameters_[i].mutable_grad().reset();
    }
}

}  // namespace reelsmith
