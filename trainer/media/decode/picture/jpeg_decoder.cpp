#include "trainer/media/decode/picture/jpeg_decoder.h"

// clang-format off: each needs the one before
#include <cstdio>
#include <jpeglib.h>
#include <jerror.h>
// clang-format on

#include <algorithm>

#include "trainer/base/errors.h"
#include "trainer/media/decode/damage/packet_check.h"
#include "trainer/media/decode/picture/exif.h"
#include "trainer/media/decode/picture/still_decoder.h"
#include "trainer/media/transform/icc.h"

namespace reelsmith {
namespace {

/// A 12-bit or lossless JPEG.
struct UnsupportedJpeg : std::exception {};

class JpegReader {
public:
    explicit JpegReader(std::string bytes) : bytes_(std::move(bytes)) {
        info_.err = jpeg_std_error(&errors_);
        errors_.error_exit = onError;
        errors_.emit_message = onMessage;
        info_.client_data = this;
        jpeg_create_decompress(&info_);
    }
    JpegReader(const JpegReader&) = delete;
    JpegReader& operator=(const JpegReader&) = delete;
    ~JpegReader() { jpeg_destroy_decompress(&info_); }

    std::unique_ptr<Decoder> read() {
        jpeg_mem_src(&info_, reinterpret_cast<const unsigned char*>(bytes_.data()), bytes_.size());
        for (const int marker : {JPEG_APP0 + 1, JPEG_APP0 + 2}) jpeg_save_markers(&info_, marker, 0xFFFF);
        jpeg_read_header(&info_, TRUE);
        if (info_.data_precision != 8) throw UnsupportedJpeg();
        expectFrameSize(info_.image_width, info_.image_height);
        const Orientation orientation = readOrientation();
        const std::string profile = readProfile();
        isOneScan_ = jpeg_has_multiple_scans(&info_) == FALSE;

        const size_t scanStart = bytes_.size() - info_.src->bytes_in_buffer;
        const AVPixelFormat planar = planarFormat();
        auto frame = planar != AV_PIX_FMT_NONE ? readPlanes(planar) : readRows(profile);
        if (scanHasHole(scanStart))
            throw BadInput("it is a JPEG file that is damaged or cut short (part of it is zeros)");
        if (info_.density_unit == 0) frame->sample_aspect_ratio = {info_.X_density, info_.Y_density};
        if (info_.out_color_space != JCS_CMYK) ffmpeg::setIccProfile(*frame, profile);
        jpeg_finish_decompress(&info_);
        return std::make_unique<StillDecoder>(std::move(frame), orientation);
    }

private:
    [[noreturn]] static void onError(j_common_ptr info) {
        const int code = info->err->msg_code;
        if (code == JERR_BAD_PRECISION || code == JERR_SOF_UNSUPPORTED) throw UnsupportedJpeg();
        std::array<char, JMSG_LENGTH_MAX> text{};
        info->err->format_message(info, text.data());
        throw BadInput("it is a JPEG file that is damaged or cut short ({})", text.data());
    }

    static void onMessage(j_common_ptr info, int level) {
        if (level < 0 && static_cast<const JpegReader*>(info->client_data)->warnsOfDamage()) onError(info);
    }

    bool warnsOfDamage() const {
        switch (errors_.msg_code) {
            case JWRN_HIT_MARKER:
            case JWRN_HUFF_BAD_CODE:
            case JWRN_MUST_RESYNC:
            case JWRN_BOGUS_PROGRESSION: return true;
            // Some cameras leave out the end marker. If a single scan lacks more, JWRN_HIT_MARKER follows.
            case JWRN_JPEG_EOF: return !isOneScan_ || info_.arith_code != FALSE || bytes_.ends_with('\0');
            case JWRN_EXTRANEOUS_DATA: return info_.input_scan_number > 0 && scanEndedEarly();
            default: return false;
        }
    }

    /// Whether the bytes that libjpeg has skipped to reach a marker are coded data. Cameras leave padding
    /// there, or a few stray bytes.
    bool scanEndedEarly() const {
        constexpr int maxStrayBytes = 8;
        const size_t end = bytes_.size() - std::min(bytes_.size(), info_.src->bytes_in_buffer);
        const size_t count = std::min<size_t>(end, errors_.msg_parm.i[0]);
        const std::string_view skipped = std::string_view(bytes_).substr(end - count, count);
        return std::ranges::count_if(skipped, [](char byte) { return byte != '\0'; }) > maxStrayBytes;
    }

    /// Zeros repeat the first Huffman code. Unless that ends a block, no picture has a long run of it.
    bool scanHasHole(size_t start) const {
        const JHUFF_TBL* luma = info_.ac_huff_tbl_ptrs[info_.comp_info[0].ac_tbl_no % NUM_HUFF_TBLS];
        if (!isOneScan_ || info_.arith_code != FALSE || luma == nullptr || luma->huffval[0] == 0)
            return false;
        constexpr size_t longRun = 64;
        const std::string zeros(longRun, '\0');
        const std::string_view rest = std::string_view(bytes_).substr(start);
        if (!hasHole(rest, longRun)) return false;
        const std::string_view scan = rest.substr(0, rest.find("\xFF\xD9"));
        const size_t next = scan.find_first_not_of('\0', scan.find(zeros));
        return next != std::string::npos && scan[next] != '\xFF';  // or else it is padding before a marker
    }

    Orientation readOrientation() const {
        for (const auto* marker = info_.marker_list; marker != nullptr; marker = marker->next) {
            const std::string_view data(reinterpret_cast<const char*>(marker->data), marker->data_length);
            if (marker->marker == JPEG_APP0 + 1 && data.starts_with("Exif")) return exifOrientation(data);
        }
        return {};
    }

    std::string readProfile() {
        JOCTET* data = nullptr;
        unsigned length = 0;
        if (jpeg_read_icc_profile(&info_, &data, &length) == FALSE) return {};
        const std::unique_ptr<JOCTET, decltype(&std::free)> owner(data, std::free);
        return {reinterpret_cast<const char*>(data), length};
    }

    /// The format of the coded planes if they are the usual YCbCr, which is resized before it is converted.
    AVPixelFormat planarFormat() const {
        const auto factors = [&](int i) {
            return Size{info_.comp_info[i].h_samp_factor, info_.comp_info[i].v_samp_factor};
        };
        if (info_.jpeg_color_space != JCS_YCbCr || factors(1) != factors(2)) return AV_PIX_FMT_NONE;
        const auto [across, down] = factors(1);
        if (factors(0) == Size{across, down}) return AV_PIX_FMT_YUVJ444P;
        if (factors(0) == Size{2 * across, down}) return AV_PIX_FMT_YUVJ422P;
        if (factors(0) == Size{2 * across, 2 * down}) return AV_PIX_FMT_YUVJ420P;
        return AV_PIX_FMT_NONE;
    }

    Size size() const { return {static_cast<int>(info_.image_width), static_cast<int>(info_.image_height)}; }

    ffmpeg::Owned<AVFrame> readPlanes(AVPixelFormat format) {
        constexpr int maxMcuSide = MAX_SAMP_FACTOR * DCTSIZE;
        info_.raw_data_out = TRUE;
        jpeg_start_decompress(&info_);
        // libjpeg writes whole blocks.
        auto frame = ffmpeg::allocateFrame({size().width + maxMcuSide, size().height + maxMcuSide}, format);
        frame->width = size().width;
        frame->height = size().height;
        std::array<std::array<JSAMPROW, maxMcuSide>, 3> rows{};
        std::array planes{rows[0].data(), rows[1].data(), rows[2].data()};
        for (ptrdiff_t band = 0; info_.output_scanline < info_.output_height; ++band) {
            for (int plane = 0; plane < 3; ++plane) {
                const int count = info_.comp_info[plane].v_samp_factor * DCTSIZE;
                for (int row = 0; row < count; ++row)
                    rows.at(plane).at(row) =
                        frame->data[plane] + (band * count + row) * frame->linesize[plane];
            }
            jpeg_read_raw_data(&info_, planes.data(), info_.max_v_samp_factor * DCTSIZE);
        }
        return frame;
    }

    ffmpeg::Owned<AVFrame> readRows(const std::string& profile) {
        const bool isCmyk = info_.out_color_space == JCS_CMYK;
        if (!isCmyk) info_.out_color_space = JCS_RGB;
        jpeg_start_decompress(&info_);
        auto frame = ffmpeg::allocateFrame(size(), isCmyk ? AV_PIX_FMT_RGB0 : AV_PIX_FMT_RGB24);
        while (info_.output_scanline < info_.output_height) {
            JSAMPROW row = frame->data[0] + ptrdiff_t{frame->linesize[0]} * info_.output_scanline;
            jpeg_read_scanlines(&info_, &row, 1);
        }
        if (isCmyk) convertInvertedCmyk(*frame, profile);
        return frame;
    }

    std::string bytes_;
    jpeg_error_mgr errors_{};
    jpeg_decompress_struct info_{};
    bool isOneScan_ = false;
};

}  // namespace

std::unique_ptr<Decoder> openJpeg(const LocalFile& file) {
    if (file.bytes(0, 3) != "\xFF\xD8\xFF") return nullptr;
    try {
        return JpegReader(file.bytes(0, file.size())).read();
    } catch (const UnsupportedJpeg&) {
        return nullptr;
    }
}

int jpegVersion() {
    return LIBJPEG_TURBO_VERSION_NUMBER;
}

}  // namespace reelsmith
