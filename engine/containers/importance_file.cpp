#include "engine/containers/importance_file.h"

#include "engine/containers/byte_cursor.h"
#include "engine/core/text.h"

#include <bit>
#include <cmath>

namespace ql {
namespace {

constexpr uint32_t kLongestName = 256;

bool isGguf(const SystemFile& file) {
    return ByteCursor(file, {}, 0, file.stamp().size).text(4) == "GGUF";
}

/// The older form has no magic number, but starts with a count and a tensor's name.
bool startsLikeOlderForm(const SystemFile& file) {
    ByteCursor cursor(file, {}, 0, file.stamp().size);
    const auto [entries, nameLength] = cursor.number<std::array<uint32_t, 2>>();
    return entries > 0 && entries <= kMaxTensorsInFile && nameLength <= kLongestName &&
           cursor.text(nameLength).ends_with(".weight");
}

} // namespace

bool ImportanceFile::recognizes(const std::filesystem::path& path) {
    try {
        const SystemFile file(path, {});
        // general.type is among the first keys, so that a model's long header need not be read.
        return isGguf(file)
                   ? contains(
                         ByteCursor(file, {}, 0, file.stamp().size).text(std::min<uint64_t>(file.stamp().size, 160)),
                         std::string_view("\x07\0\0\0\0\0\0\0imatrix", 15))
                   : startsLikeOlderForm(file);
    } catch (const Error&) {
        return false;
    }
}

ImportanceFile::ImportanceFile(const std::filesystem::path& path) {
    const SystemFile file(path, path.string());
    m_source = std::make_shared<SourceFile>(
        SourceFile{std::filesystem::absolute(path), path.filename().string(), file.stamp()});
    if (m_source->stamp.size >= 4 && isGguf(file))
        readGgufForm(readHeader(path, path.string()));
    else if (recognizes(path))
        readOlderForm(file);
    if (m_entries.empty())
        throw Error(path.string(), "is not an importance matrix of llama-imatrix");
}

void ImportanceFile::readGgufForm(const Header& header) {
    for (const StoredTensor& tensor : header.tensors) {
        const bool isSums = tensor.name.ends_with(".in_sum2");
        if (!isSums && !tensor.name.ends_with(".counts"))
            continue;
        if (tensor.problem)
            throw Error(*tensor.problem);
        if (tensor.dtype != DType::F32)
            throw tensor.error("expected F32");
        Entry& entry = m_entries[tensor.name.substr(0, tensor.name.rfind('.'))];
        (isSums ? entry.sumsOffset : entry.countsOffset) = tensor.byteOffset;
        (isSums ? entry.sumCount : entry.experts) = elementCount(tensor.shape);
    }
}

void ImportanceFile::readOlderForm(const SystemFile& file) {
    ByteCursor cursor(file, m_source->path.string(), 0, m_source->stamp.size);
    const auto count = cursor.number<uint32_t>();
    cursor.require(count, 12, "entries");
    for (uint32_t i = 0; i < count; ++i) {
        const auto nameLength = cursor.number<uint32_t>();
        if (nameLength > kLongestName)
            cursor.fail(
                concat("at byte ", cursor.offset(), " is a name that is longer than the limit of ", kLongestName));
        Entry& entry = m_entries[cursor.text(nameLength)];
        entry.calls = std::max(cursor.number<int32_t>(), 1);
        entry.sumCount = cursor.number<uint32_t>();
        entry.sumsOffset = cursor.offset();
        cursor.skip(static_cast<uint64_t>(entry.sumCount) * sizeof(float));
    }
}

std::vector<float> ImportanceFile::readWhole(const std::string& tensorName) const {
    const Entry& entry = m_entries.at(tensorName);
    const int64_t matrices = std::max<int64_t>(entry.experts, 1);
    const int64_t inputs = entry.sumCount / matrices;
    std::vector<float> whole;
    for (int64_t matrix = 0; inputs > 0 && matrix < matrices; ++matrix) {
        std::vector<float> own = read(tensorName, matrix, inputs);
        own.resize(static_cast<size_t>(inputs), 1); // as llama-quantize takes an expert that was never used
        whole.append_range(own);
    }
    return whole;
}

std::string ImportanceFile::bytesWith(const std::map<std::string, std::vector<float>>& added) const {
    std::map<std::string, std::vector<float>> all = added;
    for (const std::string& name : tensorNames()) {
        if (std::vector<float> values = readWhole(name); !values.empty())
            all.try_emplace(name, std::move(values));
    }
    std::string bytes;
    const auto appendCount = [&](size_t count) {
        bytes.append_range(std::bit_cast<std::array<char, 4>>(static_cast<uint32_t>(count)));
    };
    appendCount(all.size());
    for (const auto& [name, values] : all) {
        appendCount(name.size());
        bytes += name;
        appendCount(1); // the number of calls that the values are the sum of
        appendCount(values.size());
        bytes.append(reinterpret_cast<const char*>(values.data()), values.size() * sizeof(float));
    }
    return bytes;
}

std::vector<std::string> ImportanceFile::tensorNames() const {
    std::vector<std::string> names;
    for (const auto& [name, entry] : m_entries)
        names.push_back(name);
    return names;
}

std::vector<float> ImportanceFile::read(const std::string& tensorName, std::optional<int64_t> expert,
                                        int64_t inputs) const {
    const Entry& entry = m_entries.at(tensorName);
    const bool hasCounts = entry.calls == 0;
    const int64_t matrices = entry.sumCount / inputs;
    const auto index = static_cast<uint64_t>(expert.value_or(0));
    if (entry.sumCount % inputs != 0 || (expert ? *expert >= matrices : matrices != 1) ||
        (hasCounts && entry.experts != matrices))
        return {};
    const SystemFile file(m_source->path, m_source->name);
    auto count = static_cast<float>(entry.calls);
    if (hasCounts)
        file.read(entry.countsOffset + index * sizeof count, std::as_writable_bytes(std::span(&count, 1)), tensorName);
    std::vector<float> values(count > 0 ? static_cast<size_t>(inputs) : 0);
    file.read(entry.sumsOffset + index * static_cast<uint64_t>(inputs) * sizeof(float),
              std::as_writable_bytes(std::span(values)), tensorName);
    m_source->checkUnchanged(file, tensorName);
    for (float& value : values) {
        value /= count;
        if (!std::isfinite(value) || value < 0)
            throw Error(m_source->name, tensorName, "an importance is negative or not finite");
    }
    return values;
}

} // namespace ql
