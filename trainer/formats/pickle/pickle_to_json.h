#pragma once

#include "trainer/base/json.h"
#include "trainer/formats/pickle/pickle.h"

namespace reelsmith {

/// Converts a pickle of plain containers and numeric NumPy arrays to JSON. Throws BadInput.
class PickleToJson {
public:
    /// Refuses a pickle that names any other class or function.
    explicit PickleToJson(const Pickle& pickle);

    /// Arrays become nested lists, and keys that are not strings are dropped.
    nlohmann::json operator()(const PickleValue& value) { return convert(value, 0); }

private:
    nlohmann::json convert(const PickleValue& value, int depth);
    nlohmann::json convertObject(const PickleValue& object, int depth);
    nlohmann::json convertArray(const PickleValue& shape, const PickleValue& type, const PickleValue& data,
                                bool fortranOrder);
    void consumeBudget(int64_t values);

    int64_t valuesLeft_ = 200'000'000;  // shared values count each time that they are used
};

}  // namespace reelsmith
