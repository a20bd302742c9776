#include "engine/containers/byte_cursor.h"
#include "engine/containers/header.h"
#include "engine/core/json.h"
#include "engine/core/text.h"

#include <nlohmann/json.hpp>

namespace ql {
namespace {

void parseEntry(const Json& entry, uint64_t dataStart, StoredTensor& tensor) {
    setShapeFromJson(tensor, member(entry, "shape"));
    const Json& offsets = member(entry, "data_offsets");
    const bool isPair = offsets.is_array() && offsets.size() == 2;
    const int64_t begin = isPair ? integerOf(offsets[0]).value_or(-1) : -1;
    const int64_t end = isPair ? integerOf(offsets[1]).value_or(-1) : -1;
    if (begin < 0 || end < begin)
        throw tensor.error("its header entry has no valid data_offsets");
    const std::optional<std::string> typeName = wordOf(member(entry, "dtype"));
    if (!typeName)
        throw tensor.error("its header entry has no dtype");
    const DTypeInfo* type = findDType(*typeName);
    if (type == nullptr)
        throw tensor.error(concat("dtype ", *typeName, " is not supported"), Error::Kind::Unsupported);
    tensor.dtype = type->type;
    const int64_t needed = elementCount(tensor.shape) * type->bytes;
    if (needed != end - begin) {
        throw tensor.error(concat(type->name, " ", shapeText(tensor.shape), " takes ", needed,
                                  " bytes, but the header gives it ", end - begin));
    }
    setBytes(tensor, dataStart + static_cast<uint64_t>(begin), static_cast<uint64_t>(needed));
}

} // namespace

void readSafetensors(const SystemFile& file, Header& header) {
    ByteCursor cursor(file, header.file->name, 0, header.file->stamp.size);
    const auto length = cursor.number<uint64_t>();
    if (length > kMaxHeaderBytes)
        cursor.fail(concat("its header claims ", length, " bytes, past the limit of ", humanBytes(kMaxHeaderBytes)));
    cursor.require(length, 1, "bytes of header");
    const Json entries = parseJson(cursor.text(length), header.file->name + ": header");
    header.tensors.reserve(entries.size());
    for (const auto& [key, entry] : entries.items()) {
        if (key == "__metadata__") {
            for (auto item = entry.begin(); entry.is_object() && item != entry.end(); ++item)
                header.metadata.emplace_back("header." + item.key(), displayText(*item));
            continue;
        }
        StoredTensor& tensor = header.addTensor(key);
        try {
            parseEntry(entry, cursor.offset(), tensor);
        } catch (const Error& error) {
            tensor.problem = error;
        }
    }
    refuseOverlaps(header.tensors);
}

} // namespace ql
