// GELU in both forms, and GEGLU.

namespace reelsmith::kernels {

struct Gelu {
    float value;
    float slope;
};

__device__ __forceinline__ Gelu geluAt(float x, Activation kind) {
    if (kind == Activation::GeluTanh) {  // (1 + tanh(u)) / 2 is sigmoid(2u)
        constexpr float linear = 1.5957691216F;
        constexpr float cubic = linear * 0.044715F;
        const float gate = sigmoid(x * (linear + cubic * x * x));
        return {x * gate, gate + x * gate * (1 - gate) * (linear + 3 * cubic * x * x)};
    }
    const float gate = (1 + erff(x * 0.7071067812F)) / 2;
    return {x * gate, gate + x * 0.3989422804F * __expf(-x * x / 2)};
}

/// With GEGLU a row of x has the values and then their gates. Otherwise it has only the gates.
struct GatedRow {
    __device__ __forceinline__ GatedRow(const ActivationPass& a, const Place& place, int turn)
        : hasValues(a.kind == Activation::Geglu),
          count(place.count(turn)),
          valueIndex(place.index(turn) + place.row(turn) * a.tiling.width),
          gateIndex(hasValues ? valueIndex + a.tiling.width : place.index(turn)),
          values(fetch(a.x, valueIndex, hasValues ? count : 0)),
          gates(fetch(a.x, gateIndex, count)) {}

    bool hasValues;
    int count;
    long long valueIndex;
    long long gateIndex;
    StoredPack values;
    StoredPack gates;
};

extern "C" __global__ void activationForward(const ActivationPass a) {
    const Place place(a.tiling);
    for (int turn = 0; turn < a.tiling.rowsPerTeam; ++turn) {
        const GatedRow row(a, place, turn);
        const Pack values = widen(row.values);
        Pack y = widen(row.gates);
        FOR_EACH_IN_PACK(k) y[k] = geluAt(y[k], a.kind).value * (row.hasValues ? values[k] : 1);
        store(a.y, place.index(turn), row.count, y);
    }
}

/// gradX may be x itself.
extern "C" __global__ void activationBackward(const ActivationPass a) {
    const Place place(a.tiling);
    Pack valueSums{};
    Pack gateSums{};
    for (int turn = 0; turn < a.tiling.rowsPerTeam; ++turn) {
        const GatedRow row(a, place, turn);
        const Pack grad = load(a.y, place.index(turn), row.count);
        Pack values = widen(row.values);
        Pack gates = widen(row.gates);
        FOR_EACH_IN_PACK(k) {
            const Gelu gelu = geluAt(gates[k], a.kind);
            gates[k] = grad[k] * gelu.slope * (row.hasValues ? values[k] : 1);
            values[k] = grad[k] * gelu.value;
            gateSums[k] += gates[k];
            valueSums[k] += values[k];
        }
        store(a.gradX, row.valueIndex, row.hasValues ? row.count : 0, values);
        store(a.gradX, row.gateIndex, row.count, gates);
    }
    const long long offset = place.chunkIndex() * a.tiling.width;
    if (a.kind == Activation::Geglu) storeColumnSums(place, valueSums, a.sums, 2 * offset);
    storeColumnSums(place, gateSums, a.sums,
                    a.kind == Activation::Geglu ? 2 * offset + a.tiling.width : offset);
}

}  // namespace reelsmith::kernels
