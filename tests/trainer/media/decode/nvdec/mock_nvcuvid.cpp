// As much of libnvcuvid.so.1 as FFmpeg's NVDEC calls, for H.264 and HEVC. It decodes in software. NVDEC gets
// the parameter sets as structs, and this reads them from the file in MOCK_NVDEC_HEADERS instead.
// MOCK_NVDEC_FAULT is "create", "decode" or "pixels".

#include <cstdlib>
#include <fstream>
#include <map>
#include <utility>
#include <vector>

#include "trainer/media/ffmpeg.h"

namespace {

using reelsmith::ffmpeg::Owned;

constexpr int refused = 1;

// How CUVIDDECODECAPS, CUVIDDECODECREATEINFO and CUVIDPICPARAMS begin.
struct Capabilities {
    std::array<int, 6> asked;
    uint8_t isSupported;
    uint8_t engines;
    uint16_t outputFormats;
    unsigned maxWidth;
    unsigned maxHeight;
    unsigned maxMacroblocks;
};
struct CreateInfo {
    unsigned long width;
    unsigned long height;
    unsigned long surfaces;
    int codec;
};
struct PictureParameters {
    std::array<int, 2> macroblocks;
    int surface;
    std::array<int, 3> fields;
    unsigned byteCount;
    const char* bytes;
};

bool hasFault(std::string_view name) {
    const char* fault = std::getenv("MOCK_NVDEC_FAULT");
    return fault != nullptr && fault == name;
}

struct MockDecoder {
    CreateInfo info;
    std::string unsent;
    Owned<AVCodecContext> codec;
    int pictures = 0;
    int target = 0;
    std::map<int, Owned<AVFrame>> surfaces;
    std::map<void*, std::vector<uint8_t>> mapped;
};

/// Keeps each picture as it is decoded, since libavcodec gives them out in another order.
int allocateSurface(AVCodecContext* codec, AVFrame* frame, int flags) {
    auto& decoder = *static_cast<MockDecoder*>(codec->opaque);
    const int code = avcodec_default_get_buffer2(codec, frame, flags);
    decoder.surfaces[decoder.target].reset(av_frame_clone(frame));
    return code;
}

/// As NV12 or P016.
template <typename Sample>
void interleave(const AVFrame& frame, const CreateInfo& info, unsigned shift, uint8_t* to, size_t pitch) {
    for (size_t y = 0; y < info.height * 3 / 2; ++y) {
        for (size_t x = 0; x < info.width; ++x) {
            const bool isLuma = y < info.height;
            const size_t plane = isLuma ? 0 : 1 + x % 2;
            const uint8_t* row = frame.data[plane] + (isLuma ? y : y - info.height) * frame.linesize[plane];
            reinterpret_cast<Sample*>(to + y * pitch)[x] =
                static_cast<Sample>(reinterpret_cast<const Sample*>(row)[isLuma ? x : x / 2] << shift);
        }
    }
}

}  // namespace

extern "C" {

int cuvidGetDecoderCaps(Capabilities* capabilities) {
    *capabilities = {capabilities->asked, 1, 1, 0xF, 4096, 4096, 65536};
    return 0;
}

int cuvidCreateDecoder(MockDecoder** made, const CreateInfo* info) {
    constexpr int h264 = 4;
    const char* headers = std::getenv("MOCK_NVDEC_HEADERS");
    if (hasFault("create") || headers == nullptr) return refused;
    std::ifstream file(headers, std::ios::binary);
    const AVCodec* codec = avcodec_find_decoder(info->codec == h264 ? AV_CODEC_ID_H264 : AV_CODEC_ID_HEVC);
    *made = new MockDecoder{
        *info, {std::istreambuf_iterator(file), {}}, Owned<AVCodecContext>(avcodec_alloc_context3(codec))};
    (*made)->codec->opaque = *made;
    (*made)->codec->get_buffer2 = allocateSurface;
    return avcodec_open2((*made)->codec.get(), codec, nullptr);
}

int cuvidDestroyDecoder(const MockDecoder* decoder) {
    delete decoder;
    return 0;
}

int cuvidDecodePicture(MockDecoder* decoder, const PictureParameters* picture) {
    if (++decoder->pictures == 8 && hasFault("decode")) return refused;
    const std::string bytes = std::exchange(decoder->unsent, {}).append(picture->bytes, picture->byteCount);
    const Owned<AVPacket> packet(av_packet_alloc());
    av_new_packet(packet.get(), static_cast<int>(bytes.size()));
    bytes.copy(reinterpret_cast<char*>(packet->data), bytes.size());
    decoder->target = picture->surface;
    if (avcodec_send_packet(decoder->codec.get(), packet.get()) < 0) return refused;
    const Owned<AVFrame> unused(av_frame_alloc());
    while (avcodec_receive_frame(decoder->codec.get(), unused.get()) >= 0) {
    }
    return 0;
}

int cuvidMapVideoFrame64(MockDecoder* decoder, int surface, void** address, unsigned* pitch,
                         void* /*options*/) {
    if (!decoder->surfaces.contains(surface)) return refused;
    const AVFrame& frame = *decoder->surfaces.at(surface);
    const CreateInfo& info = decoder->info;
    *pitch = static_cast<unsigned>(2 * info.width / 512 + 1) * 512;
    std::vector<uint8_t> bytes(*pitch * info.height * 3 / 2);
    frame.format == AV_PIX_FMT_YUV420P10 ? interleave<uint16_t>(frame, info, 6, bytes.data(), *pitch)
                                         : interleave<uint8_t>(frame, info, 0, bytes.data(), *pitch);
    if (hasFault("pixels")) bytes[*pitch * info.height + 1] ^= 0x40U;  // one sample of chroma
    *address = bytes.data();
    decoder->mapped[*address] = std::move(bytes);
    return 0;
}

int cuvidUnmapVideoFrame64(MockDecoder* decoder, void* address) {
    return decoder->mapped.erase(address) == 1 ? 0 : refused;
}

int mockRefusal() {
    return refused;
}
}
