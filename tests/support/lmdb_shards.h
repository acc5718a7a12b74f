#pragma once

#include <lmdb.h>

#include <map>
#include <memory>

#include "trainer/base/io/files.h"

namespace reelsmith::testing {

/// An LMDB in `folder` with `entries`, and with `shape` as its latents_shape unless that is empty.
inline void writeLatentShard(const fs::path& folder, const std::string& shape,
                             const std::map<std::string, std::string>& entries) {
    const auto check = [](int status) {
        if (status != MDB_SUCCESS) throw std::runtime_error(mdb_strerror(status));
    };
    fs::create_directories(folder);
    MDB_env* environment = nullptr;
    check(mdb_env_create(&environment));
    const std::unique_ptr<MDB_env, void (*)(MDB_env*)> owner(environment, mdb_env_close);
    // Terabytes, as Self-Forcing's scripts reserve; ThreadSanitizer leaves no room for so much.
    check(
        mdb_env_set_mapsize(environment, size_t{5} << (std::getenv("TSAN_OPTIONS") != nullptr ? 30U : 40U)));
    check(mdb_env_open(environment, folder.c_str(), MDB_NOSYNC, 0644));
    MDB_txn* transaction = nullptr;
    check(mdb_txn_begin(environment, nullptr, 0, &transaction));
    MDB_dbi table = 0;
    check(mdb_dbi_open(transaction, nullptr, 0, &table));
    const auto put = [&](std::string key, std::string value) {
        MDB_val keyBytes{key.size(), key.data()};
        MDB_val valueBytes{value.size(), value.data()};
        check(mdb_put(transaction, table, &keyBytes, &valueBytes, 0));
    };
    if (!shape.empty()) put("latents_shape", shape);
    for (const auto& [key, value] : entries) put(key, value);
    check(mdb_txn_commit(transaction));
}

}  // namespace reelsmith::testing
