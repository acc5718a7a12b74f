#include "trainer/dataset/pose/pose_file.h"

#include <cmath>

#include "trainer/base/io/local_file.h"
#include "trainer/base/text/encoding.h"
#include "trainer/base/text/strings.h"
#include "trainer/dataset/file_kind.h"
#include "trainer/formats/pickle/pickle_to_json.h"
#include "trainer/media/decode/video_info.h"

namespace reelsmith {
namespace {

using nlohmann::json;

constexpr int64_t maxPoseFileBytes = int64_t{1} << 30U;
/// Detectors place a joint somewhat outside the picture, but not this many pictures away.
constexpr double maxCoordinate = 4;

const json& listIn(const json& parent, const char* key, bool needed) {
    static const json empty = json::array();
    const auto found = parent.find(key);
    if (found == parent.end() || found->is_null()) {
        if (needed) throw BadInput("{} is missing", key);
        return empty;
    }
    if (!found->is_array()) throw BadInput("{} is not a list", key);
    return *found;
}

std::optional<Keypoint> pointOf(const json& pair, const char* part) {
    const auto isNumber = [&](size_t i) { return pair[i].is_number() || pair[i].is_null(); };
    if (!pair.is_array() || pair.size() < 2 || !isNumber(0) || !isNumber(1))
        throw BadInput("a point of {} is not a pair of numbers", part);
    if (pair[0].is_null() || pair[1].is_null()) return std::nullopt;
    const Keypoint point{pair[0].get<double>(), pair[1].get<double>()};
    if (std::isnan(point.x + point.y) || (point.x == -1 && point.y == -1)) return std::nullopt;
    if (std::max(std::abs(point.x), std::abs(point.y)) > maxCoordinate) {
        throw BadInput(
            "a point of {} is at {:g}, {:g}; points are shares of the width and height, not pixels", part,
            point.x, point.y);
    }
    return point;
}

std::vector<Pose::Points> bodiesOf(const json& bodies) {
    const json& candidates = listIn(bodies, "candidate", true);
    std::vector<Pose::Points> result;
    for (const json& rows : listIn(bodies, "subset", true)) {
        if (!rows.is_array() || rows.size() < Pose::bodyPoints)
            throw BadInput("a row of subset does not have {} numbers", Pose::bodyPoints);
        Pose::Points& body = result.emplace_back(Pose::bodyPoints);
        for (size_t i = 0; i < body.size(); ++i) {
            const double row = rows[i].is_number() ? rows[i].get<double>() : NAN;
            if (row == -1) continue;
            if (row != std::floor(row) || row < 0 || row >= static_cast<double>(candidates.size()))
                throw BadInput("subset has {:.20}, which is no row of candidate",
                               rows[i].dump(-1, ' ', false, json::error_handler_t::replace));
            body[i] = pointOf(candidates[static_cast<size_t>(row)], "candidate");
        }
    }
    return result;
}

/// A `count` of 0 takes any number of points.
std::vector<Pose::Points> partsOf(const json& frame, const char* key, size_t count) {
    std::vector<Pose::Points> result;
    for (const json& points : listIn(frame, key, false)) {
        if (!points.is_array()) throw BadInput("{} is not a list of lists", key);
        if (count > 0 && points.size() != count)
            throw BadInput("one of its {} has {} points, not {}", key, points.size(), count);
        Pose::Points& part = result.emplace_back();
        part.reserve(points.size());
        for (const json& pair : points) part.push_back(pointOf(pair, key));
    }
    return result;
}

Pose poseOf(const json& frame) {
    if (frame.contains("people"))
        throw BadInput(
            "it has OpenPose's layout, not DWPose's with bodies and hands; give the drawn skeleton instead");
    if (!frame.contains("bodies")) throw BadInput("it is not a dictionary with bodies, as DWPose writes");
    const auto side = [&](const char* key) {
        const double value = frame.contains(key) && frame[key].is_number() ? frame[key].get<double>() : 0;
        return value >= 1 && value <= maxFrameSide ? static_cast<int>(value) : 0;
    };
    const Size size{side("W"), side("H")};
    return {bodiesOf(frame["bodies"]), partsOf(frame, "hands", Pose::handPoints), partsOf(frame, "faces", 0),
            size.width > 0 && size.height > 0 ? size : Size()};
}

template <typename FrameAt>
std::vector<Pose> posesOf(size_t count, std::span<const int> frames, const FrameAt& frameAt) {
    if (count == 0) throw BadInput("it has no frames");
    std::vector<Pose> poses(frames.empty() ? count : frames.size());
    for (size_t i = 0; i < poses.size(); ++i) {
        const size_t frame = frames.empty() ? i : static_cast<size_t>(frames[i]);
        if (frame >= count) throw BadInput("it ends before frame {}", frame);
        try {
            poses[i] = poseOf(frameAt(frame));
        } catch (const BadInput& error) {
            if (count == 1) throw;
            throw BadInput("in frame {}, {}", frame, error.what());
        }
    }
    return poses;
}

json parsePoses(const std::string& bytes) {
    try {
        // Python writes NaN for a point that it lacks, which JSON does not have.
        return parseJson(replaceAll(decodeText(bytes), "NaN", "null"));
    } catch (const json::exception& error) {
        const std::string_view reason = error.what();
        throw BadInput("it is not JSON: {:.160}", reason.substr(reason.find(']') + 2));
    }
}

}  // namespace

bool isPoseFileName(std::string_view path) {
    const std::string ending = lowerExtensionOf(path);
    return ending == ".pkl" || ending == ".pickle" || ending == ".json";
}

std::vector<Pose> readPoses(const fs::path& file, std::span<const int> frames) {
    const LocalFile source(file);
    if (source.size() > maxPoseFileBytes)
        throw BadInput("it is larger than {}", formatBytes(maxPoseFileBytes));
    const std::string bytes = source.bytes(0, source.size());
    if (lowerExtensionOf(file.string()) == ".json") {
        const json root = parsePoses(bytes);
        return posesOf(root.is_array() ? root.size() : 1, frames,
                       [&](size_t i) -> const json& { return root.is_array() ? root[i] : root; });
    }
    if (!bytes.starts_with('\x80')) throw BadInput("it is not a pickle of protocol 2 or later");
    const Pickle pickle(bytes);
    PickleToJson plain(pickle);
    const PickleValue& root = pickle.root();
    const bool isList = root.kind == PickleValue::Kind::List || root.kind == PickleValue::Kind::Tuple;
    return posesOf(isList ? root.items.size() : 1, frames,
                   [&](size_t i) { return plain(isList ? root[i] : root); });
}

}  // namespace reelsmith
