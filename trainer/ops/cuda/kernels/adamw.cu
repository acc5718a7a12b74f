// AdamW for many tensors in one launch. It scales each gradient as it reads it, which clips it, and writes
// the 16-bit copy that the next step's products read.

namespace reelsmith::kernels {

__device__ __forceinline__ void storeCopy(const AdamWTensor& tensor, long long index, int count,
                                          const Pack& weights) {
    if (tensor.taps == 1) return store(tensor.copy, index, count, weights);
    StoredPack stored = narrow(weights, tensor.copy.dtype);
    const int perFilter = tensor.channels * tensor.taps;
    const int within = static_cast<int>(index % perFilter);
    auto* filter = static_cast<unsigned short*>(tensor.copy.data) + (index - within);
    int channel = within / tensor.taps;
    int tap = within % tensor.taps;
    FOR_EACH_IN_PACK(k) if (k < count) {
        filter[tap * tensor.channels + channel] = halfWord(stored, k);
        if (++tap < tensor.taps) continue;
        tap = 0;
        if (++channel < tensor.channels) continue;
        channel = 0;
        filter += perFilter;
    }
}

extern "C" __global__ void updateAdamW(const AdamWUpdate a) {
    int which = 0;
    while (which + 1 < a.tensorCount && a.tensors[which + 1].firstBlock <= static_cast<int>(blockIdx.x))
        ++which;
    const AdamWTensor tensor = a.tensors[which];
    const auto biasCorrection = [&](float oneMinusBeta) {
        return -expm1f(*tensor.step * log1pf(-oneMinusBeta));
    };
    const float stepSize = a.lr / biasCorrection(a.oneMinusBeta1);
    const float rsqrtBiasCorrection2 = 1 / sqrtf(biasCorrection(a.oneMinusBeta2));
    const float gradScale = a.gradScale == nullptr ? 1 : *a.gradScale;

    const long long first =
        static_cast<long long>(static_cast<int>(blockIdx.x) - tensor.firstBlock) * adamWBlockElements;
    for (int offset = static_cast<int>(threadIdx.x) * packSize; offset < adamWBlockElements;
         offset += usualThreads * packSize) {
        const long long index = first + offset;
        const int count = countAt(index, tensor.count);
        if (count == 0) return;
        const Pack grad = load(floats(tensor.grad), index, count);
        Pack weights = load(floats(tensor.param), index, count);
        Pack expAvg = load(floats(tensor.expAvg), index, count);
        Pack expAvgSq = load(floats(tensor.expAvgSq), index, count);
        const adamw8bit::Rates rates{a.oneMinusBeta1, a.oneMinusBeta2, rsqrtBiasCorrection2,
                                     a.eps,           stepSize,        a.decayFactor};
        FOR_EACH_IN_PACK(k)
        weights[k] = adamw8bit::updateElement(rates, weights[k], grad[k] * gradScale, expAvg[k], expAvgSq[k]);
        store(floats(tensor.param), index, count, weights);
        store(floats(tensor.expAvg), index, count, expAvg);
        store(floats(tensor.expAvgSq), index, count, expAvgSq);
        storeCopy(tensor, index, count, weights);
    }
}

}  // namespace reelsmith::kernels
