#pragma once

// Defining our operators in LibTorch's dispatcher, and calling them without boxing.

#include <ATen/core/dispatch/Dispatcher.h>
#include <torch/library.h>

namespace reelsmith::ops {

/// Defines an operator, and then takes its forms, which all have one signature.
class Definition {
public:
    // Autograd passes the operator by, so a form is differentiated through whatever it calls.
    Definition(torch::Library& library, const std::string& schema)
        : library_(library), name_(schema.substr(0, schema.find('('))) {
        library.def(schema.c_str());
        add(c10::DispatchKey::Autograd, torch::CppFunction::makeFallthrough());
    }

    /// Serves every device that has no form of its own.
    Definition& reference(auto* form) { return add(c10::DispatchKey::CompositeExplicitAutograd, form); }
    Definition& cpu(auto* form) { return add(c10::DispatchKey::CPU, form); }
    Definition& cuda(auto* form) { return add(c10::DispatchKey::CUDA, form); }
    Definition& meta(auto* form) { return add(c10::DispatchKey::Meta, form); }

private:
    Definition& add(c10::DispatchKey key, auto form) {
        library_.impl(name_.c_str(), torch::dispatch(key, std::move(form)));
        return *this;
    }

    torch::Library& library_;
    std::string name_;
};

/// Calls the operator `name`, which has the signature of `Form`. The name is looked up once for each `Form`.
template <auto* Form, typename... Arguments>
decltype(auto) callOperator(const char* name, Arguments&&... arguments) {
    static const auto handle = c10::Dispatcher::singleton()
                                   .findSchemaOrThrow(name, "")
                                   .typed<std::remove_pointer_t<decltype(Form)>>();
    return handle.call(std::forward<Arguments>(arguments)...);
}

}  // namespace reelsmith::ops
