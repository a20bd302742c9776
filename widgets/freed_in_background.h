#pragma once

#include <QThreadPool>

#include <memory>

namespace ql {

/// The same object, but taken apart on another thread when its last owner lets go. For half a million tensors that
/// takes a second, and the last owner is often the GUI thread.
template <class T>
std::shared_ptr<T> freedInBackground(std::shared_ptr<T> object) {
    T* const address = object.get();
    return {address, [owner = std::move(object)](T* /*address*/) mutable {
                // Qt copies the task, so the task itself has to empty the one box that all copies share.
                const auto box = std::make_shared<std::shared_ptr<T>>(std::move(owner));
                if (QThreadPool* pool = QThreadPool::globalInstance())
                    pool->start([box] { box->reset(); });
            }};
}

} // namespace ql
