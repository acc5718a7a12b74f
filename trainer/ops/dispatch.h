#pragma once

// Defining our operators in LibTorch's dispatcher, and calling them without boxing.

#include <ATen/core/dispatch/Dispatcher.h>
#include <torch/library.h>

namespace reelsmith::ops {

/// Defines an operator, and then takes its implementations, which all have one signature.
class Definition {
public:
    // Autograd passes the operator by, so an implementation is differentiated through whatever it calls.
    Definition(torch::Library& library, const std::string& schema)
        : library_(library), name_(schema.substr(0, schema.find('('))) {
        library.def(schema.c_str());
        add(c10::DispatchKey::Autograd, torch::CppFunction::makeFallthrough());
    }

    /// Serves every device that has no implementation of its own.
    Definition& reference(auto* function) {
        return add(c10::DispatchKey::CompositeExplicitAutograd, function);
    }
    Definition& cpu(auto* function) { return add(c10::DispatchKey::CPU, function); }
    Definition& cuda(auto* function) { return add(c10::DispatchKey::CUDA, function); }
    Definition& meta(auto* function) { return add(c10::DispatchKey::Meta, function); }

private:
    Definition& add(c10::DispatchKey key, auto function) {
        library_.impl(name_.c_str(), torch::dispatch(key, std::move(function)));
        return *this;
    }

    torch::Library& library_;
    std::string name_;
};

/// A string literal as a template argument.
template <size_t Size>
struct OperatorName {
    // NOLINTNEXTLINE(*-avoid-c-arrays,*-explicit-constructor): a literal must convert to it
    constexpr OperatorName(const char (&name)[Size]) : text(std::to_array(name)) {}

    std::array<char, Size> text;
};

/// Calls an operator through the dispatcher. Its name is looked up once.
template <typename Signature, OperatorName Name, typename... Arguments>
decltype(auto) callOperator(Arguments&&... arguments) {
    static const auto handle =
        c10::Dispatcher::singleton().findSchemaOrThrow(Name.text.data(), "").template typed<Signature>();
    return handle.call(std::forward<Arguments>(arguments)...);
}

}  // namespace reelsmith::ops
