// torch.save's two forms. Both hold a pickle whose tensors are views of storages that lie elsewhere in the file.

#include "engine/containers/header.h"
#include "engine/containers/pickle.h"
#include "engine/containers/zip.h"
#include "engine/core/text.h"

#include <functional>
#include <set>

namespace ql {
namespace {

using Kind = PickleValue::Kind;

struct StorageBytes {
    uint64_t offset = 0;
    uint64_t size = 0;
};
/// By the storage's key.
using StorageFinder = std::function<std::optional<StorageBytes>(const std::string&)>;

/// From a storage's class or a dtype's name.
const DTypeInfo* typeNamed(const std::string& name) {
    static const std::map<std::string, std::string_view> classes{
        {"Float", "F32"}, {"Half", "F16"}, {"BFloat16", "BF16"}, {"Double", "F64"}, {"Long", "I64"},  {"Int", "I32"},
        {"Short", "I16"}, {"Char", "I8"},  {"Byte", "U8"},       {"Bool", "BOOL"},  {"Untyped", "U8"}};
    const auto found = classes.find(std::string(lastWordOf(withoutSuffix(name, "Storage"))));
    return findDType(found == classes.end() ? name : found->second);
}

bool isTensorCall(const PickleValue& value) {
    return value.kind == Kind::Call && value.text.starts_with("torch._utils._rebuild_");
}

const PickleValue& withoutParameter(const PickleValue& value) {
    return value.text.starts_with("torch._utils._rebuild_parameter") ? value.at(0) : value;
}

Shape integersOf(const PickleValue& value) {
    const std::span<const PickleValue* const> items = (value.text == "torch.Size" ? value.at(0) : value).items;
    Shape integers;
    for (const PickleValue* item : items.first(std::min(items.size(), kMaxRank + 1)))
        integers.push_back(item->kind == Kind::Integer ? item->integer : -1);
    return integers;
}

/// Returns how many elements the view spans.
double setStrides(StoredTensor& tensor, Shape strides) {
    if (strides.size() != tensor.shape.size() ||
        std::ranges::any_of(strides, [](int64_t stride) { return stride < 0; }))
        throw tensor.error("its strides do not fit its shape");
    double span = 1;
    int64_t rowMajor = 1;
    bool isRowMajor = true;
    for (size_t dim = strides.size(); dim-- > 0;) {
        span += static_cast<double>(tensor.shape[dim] - 1) * static_cast<double>(strides[dim]);
        isRowMajor &= tensor.shape[dim] == 1 || strides[dim] == rowMajor;
        rowMajor *= tensor.shape[dim];
    }
    if (!isRowMajor)
        tensor.strides = std::move(strides);
    return elementCount(tensor.shape) == 0 ? 0 : span;
}

void describeTensor(const PickleValue& call, const StorageFinder& findStorage, StoredTensor& tensor) {
    const PickleValue& storage = call.at(0);
    if (!call.text.starts_with("torch._utils._rebuild_tensor") || storage.kind != Kind::Storage)
        throw tensor.error(concat("tensors made by ", call.text, " are not supported"), Error::Kind::Unsupported);
    setShape(tensor, integersOf(call.at(2)));
    const std::string& typeName = (call.text.ends_with("_v3") ? call.at(6) : storage.at(1)).text;
    const DTypeInfo* type = typeNamed(typeName);
    if (type == nullptr)
        throw tensor.error(concat(typeName, " is not supported"), Error::Kind::Unsupported);
    tensor.dtype = type->type;
    const double span = setStrides(tensor, integersOf(call.at(3)));
    // A stride of 0 makes any number of weights out of one, as masks and position ids do with a few.
    constexpr double kMaxRepeated = 1 << 24;
    if (static_cast<double>(elementCount(tensor.shape)) > span + kMaxRepeated)
        throw tensor.error("its strides repeat more values than the limit of 2^24");
    const std::optional<StorageBytes> bytes = findStorage(storage.at(2).text);
    const int64_t first = call.at(1).integer;
    if (!bytes)
        throw tensor.error("its storage is missing: the file is cut short or damaged");
    if (first < 0 || (static_cast<double>(first) + span) * type->bytes > static_cast<double>(bytes->size))
        throw tensor.error("it reaches past the end of its storage");
    setBytes(tensor, bytes->offset + static_cast<uint64_t>(first * type->bytes),
             static_cast<uint64_t>(span) * static_cast<uint64_t>(type->bytes));
    tensor.byteSize = static_cast<uint64_t>(elementCount(tensor.shape) * type->bytes);
}

class TensorCollector {
public:
    TensorCollector(Header& header, const StorageFinder& findStorage) : m_header(header), m_findStorage(findStorage) {}

    void collect(const PickleValue& value, const std::string& name, int depth) {
        constexpr int kMaxDepth = 8;

        if (isTensorCall(value)) {
            StoredTensor& tensor = m_header.addTensor(name.empty() ? "tensor" : name);
            try {
                describeTensor(withoutParameter(value), m_findStorage, tensor);
            } catch (const Error& error) {
                tensor.problem = error;
            }
        } else if (value.kind == Kind::Dict && depth < kMaxDepth && m_seen.insert(&value).second) {
            for (size_t i = 0; i + 1 < value.items.size(); i += 2) {
                const PickleValue& key = value.at(i);
                collect(value.at(i + 1),
                        concat(name, name.empty() ? "" : ".",
                               key.kind == Kind::Text ? key.text : std::to_string(key.integer)),
                        depth + 1);
            }
        }
    }

private:
    Header& m_header;
    const StorageFinder& m_findStorage;
    std::set<const PickleValue*> m_seen;
};

/// Trainers keep the weights beside the optimizer's state.
const PickleValue* weightsOf(const PickleValue& root) {
    for (const std::string_view key : {"state_dict", "model_state_dict", "model", "module"}) {
        for (size_t i = 0; root.kind == Kind::Dict && i + 1 < root.items.size(); i += 2) {
            if (root.at(i).text == key && root.at(i + 1).kind == Kind::Dict)
                return &root.at(i + 1);
        }
    }
    return &root;
}

void readTensors(const Pickle& pickle, const StorageFinder& findStorage, Header& header) {
    constexpr size_t kMostNamed = 5;
    header.container = Container::Torch;
    TensorCollector(header, findStorage).collect(*weightsOf(pickle.root()), "", 0);
    std::set<std::string> unknown;
    for (const PickleValue& value : pickle.values()) {
        const bool isKnown = value.text.starts_with("torch._utils.") || value.text == "collections.OrderedDict" ||
                             value.text == "torch.Size";
        if (value.kind == Kind::Name && !isKnown && typeNamed(value.text) == nullptr && unknown.size() < kMostNamed)
            unknown.insert(value.text);
    }
    const std::string skipped =
        concat("its pickle names ", join(unknown, ", "), ", which was not run, and whatever that holds is left out");
    if (header.tensors.empty())
        throw Error(header.file->name, concat("holds no state dict of tensors", unknown.empty() ? "" : ": " + skipped));
    if (!unknown.empty())
        header.notes.push_back(concat(header.file->name, ": ", skipped));
}

} // namespace

void readTorchZip(const SystemFile& file, Header& header) {
    const std::string& name = header.file->name;
    const ZipDirectory zip(file, *header.file);
    const auto pickled =
        std::ranges::find_if(zip.entries(), [](const auto& entry) { return entry.first.ends_with("/data.pkl"); });
    if (pickled == zip.entries().end())
        throw Error(name, "is a zip archive, but not a PyTorch checkpoint");
    const std::string folder(withoutSuffix(pickled->first, "data.pkl"));
    const auto find = [&](const std::string& entryName) -> std::optional<StorageBytes> {
        const auto entry = zip.entries().find(folder + entryName);
        return entry == zip.entries().end()
                   ? std::nullopt
                   : std::optional(StorageBytes{zip.dataOffset(entry->second), entry->second.size});
    };
    const auto cursorOver = [&](StorageBytes bytes) {
        return ByteCursor(file, name, bytes.offset, bytes.offset + bytes.size);
    };
    if (zip.entries().contains(folder + "constants.pkl"))
        throw Error(name, "is a TorchScript archive, which is not supported; save its state_dict()");
    if (const auto order = find("byteorder"); order && cursorOver(*order).text(3) == "big")
        throw Error(name, "is a big-endian checkpoint, which is not supported");
    ByteCursor cursor = cursorOver(find("data.pkl").value());
    readTensors(Pickle(cursor), [&](const std::string& key) { return find("data/" + key); }, header);
}

void readTorchLegacy(const SystemFile& file, Header& header) {
    ByteCursor cursor(file, header.file->name, 0, header.file->stamp.size);
    for (int preamble = 0; preamble < 3; ++preamble) // the magic number, a version, and facts of the system
        const Pickle skipped(cursor);
    const Pickle pickle(cursor);
    const Pickle keys(cursor);
    std::map<std::string, const DTypeInfo*> typeOfKey;
    for (const PickleValue& value : pickle.values()) {
        if (value.kind == Kind::Storage)
            typeOfKey.emplace(value.at(2).text, typeNamed(value.at(1).text));
    }
    // Each storage starts with its length in elements, so that one of unknown type hides all that follow.
    std::map<std::string, StorageBytes> storages;
    for (const PickleValue* key : keys.root().items) {
        const DTypeInfo* type = typeOfKey[key->text];
        if (type == nullptr || cursor.remaining() < sizeof(uint64_t))
            break;
        const auto count = cursor.number<uint64_t>();
        const auto elementBytes = static_cast<uint64_t>(type->bytes);
        if (count > cursor.remaining() / elementBytes)
            break;
        storages[key->text] = {cursor.offset(), count * elementBytes};
        cursor.skip(count * elementBytes);
    }
    readTensors(
        pickle,
        [&](const std::string& key) { return storages.contains(key) ? std::optional(storages.at(key)) : std::nullopt; },
        header);
}

} // namespace ql
