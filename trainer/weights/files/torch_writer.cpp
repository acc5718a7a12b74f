#include "trainer/weights/files/torch_writer.h"

#include <caffe2/serialize/inline_container.h>
#include <fcntl.h>
#include <torch/csrc/jit/serialization/pickler.h>

namespace reelsmith {
namespace {

using caffe2::serialize::PyTorchStreamWriter;

void writeRecords(PyTorchStreamWriter& archive, const NamedTensors& tensors, const std::string& section) {
    c10::Dict<std::string, Tensor> state;
    for (const auto& [name, tensor] : tensors) state.insert(name, tensor.cpu().contiguous());
    c10::impl::GenericDict root(c10::StringType::get(), c10::AnyType::get());
    root.insert("epoch", 0);
    root.insert("global_step", 0);
    root.insert(section, state);

    std::string pickle;
    torch::jit::Pickler pickler([&](const char* bytes, size_t size) { pickle.append(bytes, size); }, nullptr,
                                nullptr, nullptr, nullptr, /*tag_aggregates=*/false);
    pickler.protocol();
    pickler.pushIValue(root);
    pickler.stop();
    archive.writeRecord("data.pkl", pickle.data(), pickle.size());
    for (size_t key = 0; const Tensor& tensor : pickler.tensorData())
        archive.writeRecord("data/" + std::to_string(key++), tensor.storage().data(),
                            tensor.storage().nbytes());
    archive.writeEndOfFile();
}

}  // namespace

void writeTorchCheckpoint(const fs::path& file, const NamedTensors& tensors, const std::string& section) {
    const File output(file, O_WRONLY | O_CREAT | O_TRUNC);
    std::exception_ptr failure;  // is kept from the archive, whose destructor would throw again
    {
        PyTorchStreamWriter archive([&](const void* bytes, size_t size) {
            try {
                if (!failure) output.write({static_cast<const char*>(bytes), size});
            } catch (const std::system_error&) {
                failure = std::current_exception();
            }
            return size;
        });
        writeRecords(archive, tensors, section);
    }
    if (failure) std::rethrow_exception(failure);
    output.sync();
}

}  // namespace reelsmith
