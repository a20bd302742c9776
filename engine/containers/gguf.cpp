#include "engine/containers/byte_cursor.h"
#include "engine/containers/gguf_values.h"
#include "engine/containers/header.h"
#include "engine/core/text.h"

#include <cfloat>
#include <map>
#include <nlohmann/json.hpp>

namespace ql {
namespace {

constexpr uint64_t kMaxKeys = 10'000;
constexpr uint64_t kMaxStrings = 10'000'000;
constexpr uint32_t kInt32Type = 5;
constexpr uint32_t kFloat32Type = 6;
constexpr uint32_t kStringType = 8;
constexpr uint32_t kArrayType = 9;
constexpr std::array<uint64_t, 13> kLeastValueBytes{1, 1, 2, 2, 4, 4, 4, 1, 8, 12, 8, 8, 8};

/// Throws unless `count` items of `itemBytes` can follow, within the file and within the limit of a header.
void requireRoom(const ByteCursor& cursor, uint64_t count, uint64_t itemBytes, std::string_view what) {
    cursor.require(count, itemBytes, what);
    if (cursor.offset() + count * itemBytes > kMaxHeaderBytes)
        cursor.fail(concat("its header is larger than the limit of ", humanBytes(kMaxHeaderBytes)));
}

uint64_t readLength(ByteCursor& cursor) {
    const auto length = cursor.number<uint64_t>();
    requireRoom(cursor, length, 1, "bytes");
    return length;
}

std::string readString(ByteCursor& cursor) {
    return cursor.text(readLength(cursor));
}

uint32_t readValueType(ByteCursor& cursor) {
    const auto type = cursor.number<uint32_t>();
    if (type >= kLeastValueBytes.size())
        cursor.fail(concat("the file is damaged: at byte ", cursor.offset(), " is a value of unknown type ", type));
    return type;
}

/// Arrays with more items are only counted.
constexpr uint64_t kMostItemsKept = 256;
constexpr uint64_t kMostArrays = 16;

Json readValue(ByteCursor& cursor, uint32_t type, uint64_t mostItems, int depth = 0);

struct ArrayStart {
    uint32_t type = 0;
    uint64_t count = 0;
};

ArrayStart readArrayStart(ByteCursor& cursor, int depth) {
    const uint32_t type = readValueType(cursor);
    const auto count = cursor.number<uint64_t>();
    requireRoom(cursor, count, kLeastValueBytes.at(type), "items");
    // llama.cpp itself reads no array of arrays.
    if ((type == kArrayType && (depth > 0 || count > kMostArrays)) || (type == kStringType && count > kMaxStrings))
        cursor.fail("an array of its metadata is past the limits of size or nesting");
    return {type, count};
}

/// An array of more than `mostItems` becomes an object that says how many strings or numbers it has.
Json readItems(ByteCursor& cursor, ArrayStart start, uint64_t mostItems, int depth) {
    const auto [type, count] = start;
    if (count <= mostItems) {
        Json items = Json::array();
        for (uint64_t i = 0; i < count; ++i)
            items.push_back(readValue(cursor, type, kMostArrays, depth + 1));
        return items;
    }
    if (type != kStringType)
        cursor.skip(count * kLeastValueBytes.at(type));
    for (uint64_t i = 0; type == kStringType && i < count; ++i)
        cursor.skip(readLength(cursor));
    return {{"count", count}, {"of", type == kStringType ? "string" : "number"}};
}

Json readValue(ByteCursor& cursor, uint32_t type, uint64_t mostItems, int depth) {
    switch (type) {
    case 0: return cursor.number<uint8_t>();
    case 1: return cursor.number<int8_t>();
    case 2: return cursor.number<uint16_t>();
    case 3: return cursor.number<int16_t>();
    case 4: return cursor.number<uint32_t>();
    case kInt32Type: return cursor.number<int32_t>();
    case kFloat32Type: return cursor.number<float>();
    case 7: return cursor.number<uint8_t>() != 0;
    case kStringType: return readString(cursor);
    case kArrayType: return readItems(cursor, readArrayStart(cursor, depth), mostItems, depth);
    case 10: return cursor.number<uint64_t>();
    case 11: return cursor.number<int64_t>();
    default: return cursor.number<double>();
    }
}

template <class Number>
std::vector<Number> readNumbers(ByteCursor& cursor, uint64_t count) {
    std::vector<Number> numbers(count);
    std::ranges::generate(numbers, [&] { return cursor.number<Number>(); });
    return numbers;
}

GgufList readList(ByteCursor& cursor) {
    const ArrayStart start = readArrayStart(cursor, 0);
    if (start.type == kInt32Type)
        return readNumbers<int32_t>(cursor, start.count);
    if (start.type == kFloat32Type)
        return readNumbers<float>(cursor, start.count);
    if (start.type != kStringType) {
        readItems(cursor, start, kMostItemsKept, 0);
        return {};
    }
    StringList strings;
    for (uint64_t i = 0; i < start.count; ++i)
        strings.add(readString(cursor));
    return strings;
}

/// A value for people to read.
std::string shown(const Json& value) {
    if (value.is_object())
        return counted(value.at("count").get<size_t>(), value.at("of").get<std::string>());
    if (value.is_array()) {
        std::vector<std::string> items;
        std::ranges::transform(value, std::back_inserter(items), shown);
        return concat("[", join(items, ", "), "]");
    }
    if (!value.is_number_float())
        return value.is_string() ? value.get<std::string>() : value.dump();
    const auto number = value.get<double>();
    const bool isFloat32 = std::abs(number) <= FLT_MAX && static_cast<float>(number) == number;
    return isFloat32 ? shortNumber(number, 7) : exactNumber(number);
}

struct TableEntry {
    Shape shape;
    uint32_t type = 0;
    uint64_t offset = 0;
};

TableEntry readTableEntry(ByteCursor& cursor) {
    const auto rank = cursor.number<uint32_t>();
    if (rank > 4)
        cursor.fail(concat("the file is damaged: at byte ", cursor.offset(), " is a tensor of ", rank, " dimensions"));
    TableEntry entry{Shape(rank)};
    for (uint32_t dim = rank; dim-- > 0;) // the fastest dimension comes first
        entry.shape[dim] = cursor.number<int64_t>();
    entry.type = cursor.number<uint32_t>();
    entry.offset = cursor.number<uint64_t>();
    return entry;
}

void describeTensor(const TableEntry& entry, uint64_t dataStart, StoredTensor& tensor) {
    static const std::map<uint32_t, DType> plainTypes{{0, DType::F32},  {1, DType::F16},  {24, DType::I8},
                                                      {25, DType::I16}, {26, DType::I32}, {27, DType::I64},
                                                      {28, DType::F64}, {30, DType::BF16}};
    setShape(tensor, entry.shape);
    int64_t bytes = elementCount(tensor.shape);
    if (const auto plain = plainTypes.find(entry.type); plain != plainTypes.end()) {
        tensor.dtype = plain->second;
        bytes *= describe(tensor.dtype).bytes;
    } else if (const auto* block = std::ranges::find(kBlockTypes, entry.type, &BlockType::id);
               block != kBlockTypes.end()) {
        if (tensor.shape.empty() || tensor.shape.back() % block->values != 0)
            throw tensor.error(concat("its rows are no whole number of ", block->name, " blocks of ", block->values));
        tensor.block = block;
        bytes = bytes / block->values * block->bytes;
    } else {
        throw tensor.error(concat("ggml type ", entry.type,
                                  " is not supported: it is retired, newer than this program, or a fork's own"),
                           Error::Kind::Unsupported);
    }
    setBytes(tensor, dataStart + std::min(entry.offset, UINT64_MAX / 2), static_cast<uint64_t>(bytes));
}

void checkVersion(ByteCursor& cursor) {
    cursor.skip(4);
    const auto version = cursor.number<uint32_t>();
    if (version != 0 && (version & 0xFFFF) == 0)
        cursor.fail("is a big-endian GGUF file, which is not supported");
    if (version != 2 && version != 3)
        cursor.fail(concat("is GGUF version ", version, "; only versions 2 and 3 can be read"));
}

/// Reads up to the table of tensors, and returns their count. `readValueOf` takes a key and its type, and reads its
/// value.
uint64_t readPreamble(ByteCursor& cursor, const auto& readValueOf) {
    checkVersion(cursor);
    const auto tensorCount = cursor.number<uint64_t>();
    const auto keyCount = cursor.number<uint64_t>();
    cursor.require(tensorCount, 24, "tensors");
    cursor.require(keyCount, 13, "metadata keys");
    if (tensorCount > kMaxTensorsInFile || keyCount > kMaxKeys)
        cursor.fail(concat("it has more than the limit of ", kMaxTensorsInFile, " tensors or ", kMaxKeys, " keys"));
    for (uint64_t i = 0; i < keyCount; ++i) {
        std::string key = readString(cursor);
        readValueOf(std::move(key), readValueType(cursor));
    }
    return tensorCount;
}

} // namespace

GgufLists readGgufLists(const SourceFile& file, std::string_view prefix) {
    const std::unique_ptr<SystemFile> opened = file.reopen({});
    file.checkUnchanged(*opened, {});
    ByteCursor cursor(*opened, file.name, 0, file.stamp.size);
    GgufLists lists;
    readPreamble(cursor, [&](std::string key, uint32_t type) {
        if (type == kArrayType && key.starts_with(prefix))
            lists.emplace(std::move(key), readList(cursor));
        else
            readValue(cursor, type, kMostItemsKept);
    });
    return lists;
}

void readGguf(const SystemFile& file, Header& header) {
    header.container = Container::Gguf;
    ByteCursor cursor(file, header.file->name, 0, header.file->stamp.size);
    Json values = Json::object();
    const uint64_t tensorCount = readPreamble(cursor, [&](std::string key, uint32_t type) {
        values.emplace(std::move(key), readValue(cursor, type, kMostItemsKept));
    });
    for (const auto& [key, value] : values.items())
        header.metadata.emplace_back(key, shown(value));
    header.ggufValues = std::make_shared<const Json>(std::move(values));
    const int alignment = parseIndex(valueOf(header.metadata, "general.alignment").value_or("32")).value_or(0);
    if (!std::has_single_bit(static_cast<unsigned>(alignment)))
        cursor.fail("its general.alignment is not a power of two");

    std::vector<TableEntry> entries;
    for (uint64_t i = 0; i < tensorCount; ++i) {
        header.addTensor(readString(cursor));
        entries.push_back(readTableEntry(cursor));
    }
    const auto dataStart = static_cast<uint64_t>(roundUp(static_cast<int64_t>(cursor.offset()), alignment));
    for (size_t i = 0; i < entries.size(); ++i) {
        try {
            describeTensor(entries[i], dataStart, header.tensors[i]);
        } catch (const Error& error) {
            header.tensors[i].problem = error;
        }
    }
    refuseOverlaps(header.tensors);
}

} // namespace ql
