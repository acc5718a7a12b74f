#include "trainer/distributed/storage/async_upload.h"

#include <c10/core/Event.h>
#include <c10/core/StreamGuard.h>

#include "trainer/weights/transfer.h"

namespace reelsmith {

AsyncUpload AsyncUpload::begin(const std::vector<Tensor>& tensors, Device device) {
    AsyncUpload upload{.await = [] {}};
    upload.copies.reserve(tensors.size());
    for (const Tensor& tensor : tensors)
        upload.copies.push_back(at::empty(tensor.sizes(), at::device(device).dtype(tensor.scalar_type())));
    const auto copy = [&] {
        for (size_t i = 0; i < tensors.size(); ++i) upload.copies[i].copy_(tensors[i], /*non_blocking=*/true);
    };
    if (device.is_cpu()) {
        copy();
        return upload;
    }

    const c10::Stream computing = currentStream(device);
    const c10::StreamGuard copying(sideStream(device, SideWork::Blocks));
    waitStream(copying.current_stream(), computing);
    copy();
    const auto arrived = std::make_shared<c10::Event>(device.type());
    arrived->record(copying.current_stream());
    upload.await = [arrived, computing] { arrived->block(computing); };
    return upload;
}

}  // namespace reelsmith
