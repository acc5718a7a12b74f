#include "trainer/weights/files/scalar_types.h"

namespace reelsmith {

at::ScalarType scalarTypeOf(const DTypeInfo& type) {
    static const std::map<std::string_view, at::ScalarType> types{{"float64", at::kDouble},
                                                                  {"float32", at::kFloat},
                                                                  {"float16", at::kHalf},
                                                                  {"bfloat16", at::kBFloat16},
                                                                  {"float8_e4m3fn", at::kFloat8_e4m3fn},
                                                                  {"float8_e5m2", at::kFloat8_e5m2},
                                                                  {"int64", at::kLong},
                                                                  {"int32", at::kInt},
                                                                  {"int16", at::kShort},
                                                                  {"int8", at::kChar},
                                                                  {"uint8", at::kByte},
                                                                  {"bool", at::kBool}};
    return types.at(type.torch);
}

const DTypeInfo& elementTypeOf(at::ScalarType type) {
    for (const DTypeInfo& known : dtypeTable) {
        if (scalarTypeOf(known) == type) return known;
    }
    throw std::logic_error("weight files have no name for this tensor type");
}

}  // namespace reelsmith
