#include "trainer/models/video_transformer.h"

#include "trainer/models/sana/transformer.h"
#include "trainer/models/wan/transformer.h"

namespace reelsmith {

std::unique_ptr<VideoTransformer> makeTransformer(const Weights& root, const TransformerSizes& sizes) {
    if (sizes.family == TransformerSizes::Family::Sana) return std::make_unique<SanaTransformer>(root, sizes);
    return std::make_unique<WanTransformer>(root, sizes);
}

}  // namespace reelsmith
