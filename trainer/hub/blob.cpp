#include "trainer/hub/blob.h"

#include <fmt/ranges.h>
#include <openssl/evp.h>

#include <fstream>
#include <memory>
#include <vector>

#include "trainer/hub/uri.h"

namespace reelsmith {

bool Blob::hasValidHash() const {
    return isHexadecimal(hash, 40) || isHexadecimal(hash, 64);
}

bool Blob::matches(const fs::path& file) const {
    const bool fromGit = hash.size() == 40;
    const std::unique_ptr<EVP_MD_CTX, decltype(&EVP_MD_CTX_free)> digest(EVP_MD_CTX_new(), EVP_MD_CTX_free);
    if (EVP_DigestInit_ex(digest.get(), fromGit ? EVP_sha1() : EVP_sha256(), nullptr) != 1)
        throw std::runtime_error("OpenSSL cannot compute checksums");
    if (fromGit) {
        const std::string header = fmt::format("blob {}", size) + '\0';
        EVP_DigestUpdate(digest.get(), header.data(), header.size());
    }
    std::ifstream stream(file, std::ios::binary);
    std::vector<char> buffer(size_t{1} << 20U);
    while (stream.read(buffer.data(), std::ssize(buffer)).gcount() > 0)
        EVP_DigestUpdate(digest.get(), buffer.data(), stream.gcount());

    std::vector<unsigned char> sum(hash.size() / 2);
    EVP_DigestFinal_ex(digest.get(), sum.data(), nullptr);
    return fmt::format("{:02x}", fmt::join(sum, "")) == hash;
}

}  // namespace reelsmith
