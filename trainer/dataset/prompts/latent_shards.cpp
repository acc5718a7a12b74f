#include "trainer/dataset/prompts/latent_shards.h"

#include <lmdb.h>
#include <sys/stat.h>

#include <algorithm>
#include <charconv>
#include <cstring>
#include <sstream>

#include "trainer/base/errors.h"
#include "trainer/base/io/local_file.h"
#include "trainer/base/text/strings.h"
#include "trainer/base/text/unicode.h"
#include "trainer/dataset/folders/folder_names.h"

namespace reelsmith {
namespace {

constexpr std::string_view dataFile = "data.mdb";
constexpr int64_t bytesPerValue = 2;

bool holdsDatabase(const fs::path& folder) {
    std::error_code absent;
    return fs::exists(fs::symlink_status(folder / dataFile, absent));
}

bool isDatabaseFile(const fs::path& path) {
    return (path.extension() == ".mdb" || path.extension() == ".lmdb") && !fs::is_directory(path);
}

/// The files of the databases at `path`, in the order of their names' bytes.
std::vector<fs::path> databaseFiles(const fs::path& path) {
    if (isDatabaseFile(path)) return {path};
    if (holdsDatabase(path)) return {path / dataFile};
    const FolderNames names(path.string());
    std::vector<fs::path> files;
    for (const std::string& name : names.folders) {
        // Most likely a copy that stopped early, and training on the rest would hide that.
        if (!holdsDatabase(path / name)) throw BadInput("the shard {} has no {}", name, dataFile);
        files.push_back(path / name / dataFile);
    }
    for (const std::string& name : names.files) {
        if (isDatabaseFile(path / name) && name != "lock.mdb") files.push_back(path / name);
    }
    std::ranges::sort(files);
    return files;
}

std::string shardName(const fs::path& file) {
    return (file.filename() == dataFile ? file.parent_path() : file).filename().string();
}

/// What `latents_shape` says.
struct ShardLayout {
    int64_t entries, steps, frames;
    LatentShards::FrameShape frame;

    int64_t stepBytes() const { return frames * frame.values() * bytesPerValue; }
};

ShardLayout parseLayout(std::string_view text) {
    const auto refuse = [&](std::string_view why) {
        const std::string shown = toUtf8(toCodePoints(text.substr(0, 80)));
        return BadInput("latents_shape is \"{}\", but {}", replaceAll(shown, {"\0", 1}, "?"), why);
    };
    constexpr std::string_view form =
        "should be whole numbers with spaces between: entries, steps (optional), frames, channels, height, "
        "width";
    std::vector<int64_t> numbers;
    std::istringstream words{std::string(text.substr(0, 1024))};
    for (std::string word; words >> word;) {
        const char* const end = word.data() + word.size();
        const auto [stop, error] = std::from_chars(word.data(), end, numbers.emplace_back());
        if (error != std::errc() || stop != end || numbers.back() < 0) throw refuse(form);
    }
    if (numbers.size() == 5) numbers.insert(numbers.begin() + 1, 1);
    if (numbers.size() != 6) throw refuse(form);
    double bytes = bytesPerValue;
    for (size_t i = 1; i < numbers.size(); ++i) bytes *= static_cast<double>(numbers[i]);
    if (bytes == 0) throw refuse("only the number of entries may be 0");
    if (bytes > std::numeric_limits<uint32_t>::max()) throw refuse("no LMDB entry can be that large");
    return {numbers[0], numbers[1], numbers[2], {numbers[3], numbers[4], numbers[5]}};
}

void check(int status) {
    if (status == MDB_INVALID) throw BadInput("it is not an LMDB database");
    if (status != MDB_SUCCESS) throw BadInput("the database cannot be read ({})", mdb_strerror(status));
}

}  // namespace

/// One read transaction, kept open so that its values stay mapped.
class LatentShards::Database {
public:
    explicit Database(const fs::path& file) : name_(shardName(file)) {
        const int64_t size = LocalFile(file).size();
        if (size == 0) throw BadInput("{} is empty", file.filename().string());
        MDB_env* environment = nullptr;
        check(mdb_env_create(&environment));
        environment_.reset(environment);
        // Writers reserve terabytes, and a few dozen such mappings would use up the address space.
        check(mdb_env_set_mapsize(environment, size));
        check(mdb_env_open(environment, file.c_str(),
                           MDB_RDONLY | MDB_NOSUBDIR | MDB_NOLOCK | MDB_NOTLS | MDB_NORDAHEAD, 0));
        MDB_envinfo info;
        MDB_stat pages;
        check(mdb_env_info(environment, &info));
        check(mdb_env_stat(environment, &pages));
        usedBytes_ = static_cast<int64_t>((info.me_last_pgno + 1) * pages.ms_psize);
        checkNotTruncated();
        MDB_txn* transaction = nullptr;
        check(mdb_txn_begin(environment, nullptr, MDB_RDONLY, &transaction));
        transaction_.reset(transaction);
        check(mdb_dbi_open(transaction, nullptr, 0, &table_));
    }

    const std::string& name() const { return name_; }

    /// Reading a mapping beyond its file's end would kill the process.
    void checkNotTruncated() const {
        int descriptor = -1;
        check(mdb_env_get_fd(environment_.get(), &descriptor));
        struct stat status{};
        if (::fstat(descriptor, &status) != 0) check(errno);
        if (status.st_size < usedBytes_)
            throw BadInput("the database is cut short: it has {} of its {} bytes",
                           formatCount(status.st_size), formatCount(usedBytes_));
    }

    std::string_view at(std::string key) const {
        MDB_val wanted{key.size(), key.data()};
        MDB_val found{};
        const int status = mdb_get(transaction_.get(), table_, &wanted, &found);
        if (status == MDB_NOTFOUND) throw BadInput("the key {} is missing", key);
        check(status);
        return {static_cast<const char*>(found.mv_data), found.mv_size};
    }

private:
    std::string name_;
    std::unique_ptr<MDB_env, void (*)(MDB_env*)> environment_{nullptr, mdb_env_close};
    std::unique_ptr<MDB_txn, void (*)(MDB_txn*)> transaction_{nullptr, mdb_txn_abort};
    MDB_dbi table_ = 0;
    int64_t usedBytes_ = 0;
};

bool LatentShards::areAt(const fs::path& path) {
    if (!fs::is_directory(path)) return isDatabaseFile(path);
    if (holdsDatabase(path)) return true;
    bool found = false;
    forEachName(path.string(), [&](std::string_view name, bool isFolder) {
        found = found || (isFolder ? holdsDatabase(path / name) : isDatabaseFile(path / name));
    });
    return found;
}

LatentShards::LatentShards(const fs::path& path, std::vector<std::string>& prompts) {
    for (const fs::path& file : databaseFiles(path)) {
        try {
            add(*databases_.emplace_back(std::make_unique<Database>(file)), prompts);
        } catch (const BadInput& error) {
            throw BadInput("{}: {}", shardName(file), error.what());
        }
    }
    if (entries_.empty()) throw BadInput("{} has no entries", path.string());
}

LatentShards::~LatentShards() = default;

void LatentShards::add(const Database& database, std::vector<std::string>& prompts) {
    const ShardLayout layout = parseLayout(database.at("latents_shape"));
    if (layout.entries == 0) return;
    const auto described = [](FrameShape shape) {
        return fmt::format("{} channels of {}×{}", shape.channels, shape.width, shape.height);
    };
    if (!entries_.empty() && layout.frame != frameShape_)
        throw BadInput("its frames have {}, but those of {} have {}", described(layout.frame),
                       entries_.front().database->name(), described(frameShape_));
    frameShape_ = layout.frame;
    for (int64_t number = 0; number < layout.entries; ++number) {
        const std::string_view latents = database.at(fmt::format("latents_{}_data", number));
        if (std::ssize(latents) != layout.steps * layout.stepBytes())
            throw BadInput("latents_{}_data has {} bytes, but latents_shape calls for {} in fp16", number,
                           formatCount(std::ssize(latents)), formatCount(layout.steps * layout.stepBytes()));
        const std::string_view prompt = database.at(fmt::format("prompts_{}_data", number));
        if (!isUtf8(prompt) || prompt.find('\0') != std::string_view::npos)
            throw BadInput("prompts_{}_data is not UTF-8 text", number);
        prompts.emplace_back(prompt);
        entries_.push_back({&database, number, &latents[(layout.steps - 1) * layout.stepBytes()]});
    }
}

std::string LatentShards::name(int64_t index) const {
    const Entry& entry = entries_.at(index);
    return fmt::format("{} entry {}", entry.database->name(), entry.number);
}

std::vector<uint16_t> LatentShards::firstFrame(int64_t index) const {
    const Entry& entry = entries_.at(index);
    entry.database->checkNotTruncated();
    std::vector<uint16_t> bits(frameShape_.values());
    std::memcpy(bits.data(), entry.frame, bits.size() * bytesPerValue);
    constexpr uint16_t exponent = 0x7C00;  // all set in infinities and NaNs
    if (std::ranges::any_of(bits, [](uint16_t value) { return (value & exponent) == exponent; }))
        throw BadInput("its first frame has values that are not finite");
    return bits;
}

}  // namespace reelsmith
