#include "engine/containers/dtype.h"
#include "engine/core/text.h"
#include "tests/fuzz/targets.h"
#include "tests/support/synthetic.h"

#include <QByteArray>
#include <nlohmann/json.hpp>

#include <random>

namespace ql::test {
namespace {

namespace fs = std::filesystem;

/// Finite in every floating-point type.
const std::string& arbitraryBytes() {
    static const std::string bytes = [] {
        std::string all(100'000, '\0');
        std::ranges::generate(
            all, [random = std::mt19937(1)]() mutable { return static_cast<char>((random() & 0xBF) | 0x20); });
        return all;
    }();
    return bytes;
}

std::string_view takeWord(std::string_view& line) {
    const std::string_view word = line.substr(0, line.find(' '));
    line.remove_prefix(std::min(word.size() + 1, line.size()));
    return word;
}

/// JSON stands as it is, and sets the shape; anything else is hexadecimal, and is repeated.
std::string contentOf(std::string_view text, const DTypeInfo& type, Shape& shape) {
    if (text.starts_with('{')) {
        shape = {std::ssize(text) / type.bytes};
        return std::string(text.substr(0, static_cast<size_t>(shape[0] * type.bytes)));
    }
    const std::string given = QByteArray::fromHex(QByteArrayView(text).toByteArray()).toStdString();
    const std::string& pattern = given.empty() ? arbitraryBytes() : given;
    const auto size = static_cast<size_t>(elementCount(shape) * type.bytes);
    std::string bytes;
    while (bytes.size() < size)
        bytes.append(pattern, 0, size - bytes.size());
    return bytes;
}

std::string safetensorsOf(std::string_view layout) {
    constexpr int64_t kMostBytes = 200'000;
    nlohmann::json header = nlohmann::json::object();
    std::string data;
    for (std::string_view line : split(layout, '\n')) {
        const std::string name(takeWord(line));
        if (name.starts_with('@')) {
            header["__metadata__"][name.substr(1)] = line;
            continue;
        }
        const DTypeInfo* type = findDType(takeWord(line));
        Shape shape;
        for (const std::string_view size : split(takeWord(line), 'x')) {
            if (const std::optional<int> length = parseIndex(size))
                shape.push_back(*length);
        }
        if (type == nullptr || !isWithinLimits(shape) ||
            std::ssize(data) + elementCount(shape) * type->bytes > kMostBytes)
            continue;
        const size_t begin = data.size();
        data += contentOf(line, *type, shape);
        header[name] = {{"dtype", type->name}, {"shape", shape}, {"data_offsets", {begin, data.size()}}};
    }
    return safetensorsStart(header.dump(-1, ' ', false, nlohmann::json::error_handler_t::replace)) + data;
}

} // namespace

void unpack(const FuzzTarget& target, std::string_view input, const fs::path& folder) {
    fs::remove_all(folder);
    fs::create_directories(folder);
    const bool isAdapter = target.name == "config" && contains(input, "peft_type");
    for (const std::string_view name : target.files) {
        const std::string_view content =
            input.substr(0, name == target.files.back() ? input.size() : input.find(kSeparator));
        input.remove_prefix(std::min(content.size() + kSeparator.size(), input.size()));
        const fs::path path = folder / name;
        const std::string prefix = isAdapter && name.starts_with("model/") ? "adapter_" : "";
        if (content.empty())
            continue;
        if (path.filename() == "layout")
            writeFile(path.parent_path() / (prefix + "model.safetensors"), safetensorsOf(content));
        else if (path.extension() == ".safetensors" || path.extension() == ".gguf")
            writeFile(path, concat(content, arbitraryBytes()));
        else
            writeFile(path.parent_path() / (prefix + path.filename().string()), content);
    }
    if (target.name == "manifest") {
        for (const char* blob : {"weights.bin", "layer_00.bin"})
            writeFile(folder / "model" / blob, arbitraryBytes());
    }
}

} // namespace ql::test
