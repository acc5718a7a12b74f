#pragma once

#include "trainer/base/json.h"
#include "trainer/formats/pickle/pickle.h"

namespace reelsmith {

/// Reads a pickle that holds only plain containers and NumPy arrays of numbers. Failures are BadInput.
class PickleToJson {
public:
    /// Refuses a pickle that names any other class or function.
    explicit PickleToJson(const Pickle& pickle);

    /// One of the pickle's values, with arrays as nested lists and without keys that are not text.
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
