#pragma once

#include <QFile>
#include <QString>

#include <filesystem>
#include <string_view>

namespace reelsmith {

inline QString toQt(std::string_view text) {
    return QString::fromUtf8(QByteArrayView(text));
}

inline QString pathToQt(const std::filesystem::path& path) {
    return QFile::decodeName(path.c_str());
}

inline std::filesystem::path toPath(const QString& path) {
    return QFile::encodeName(path).toStdString();
}

}  // namespace reelsmith
