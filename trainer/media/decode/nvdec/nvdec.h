#pragma once

#include <functional>
#include <map>
#include <memory>
#include <span>

#include "trainer/base/log.h"
#include "trainer/media/decode/video_info.h"

struct AVFrame;

namespace reelsmith {

class CudaContext;

/// Decodes on an NVIDIA GPU what it can, with the very pixels that software gives. H.264, HEVC and VP9 define
/// those exactly. Each kind of stream is compared with software when it is first met, and now and then after
/// that. Safe to use from several threads.
class Nvdec {
public:
    /// Of the GPU's memory, for all decoders at once.
    static constexpr int64_t defaultMaxBytes = int64_t{2} << 30U;

    /// `gpu` is CUDA's index. Never throws: where NVDEC cannot be used, the log says why, once.
    Nvdec(int gpu, Log& log, int64_t maxBytes = defaultMaxBytes);
    Nvdec(const Nvdec&) = delete;
    Nvdec& operator=(const Nvdec&) = delete;
    ~Nvdec();

    /// As decodeBySeeking(). False leaves the frames to software, though `sink` may have had some of them.
    bool decode(const fs::path& file, const VideoInfo& info, std::span<const int> indices,
                const std::function<void(int index, const AVFrame&)>& sink);

    /// Calls of decode() so far.
    struct Counts {
        int64_t decoded = 0;     ///< by the GPU alone
        int64_t agreed = 0;      ///< by both, with the same pixels
        int64_t mismatched = 0;  ///< by both, with other pixels
    };
    Counts counts() const;

private:
    struct Stream;
    struct History {
        int64_t reads = 0;
        int failures = 0;  ///< in a row
        bool isProven = false;
    };
    enum class Attempt : uint8_t { None, Compare, Trust };
    enum class Outcome : uint8_t { Decoded, Agreed, Mismatched, Failed };

    /// Reserves the stream's memory, unless it returns None.
    Attempt begin(const Stream& stream);
    void record(const Stream& stream, Outcome outcome, const fs::path& file);
    void reportFallback(const fs::path& file);

    Log* log_;
    std::unique_ptr<CudaContext> context_;  // null if there is no NVDEC
    mutable std::mutex mutex_;
    int64_t freeBytes_;
    std::map<uint64_t, History> kinds_;
    Counts counts_;
    std::once_flag fallbackReported_;
};

}  // namespace reelsmith
