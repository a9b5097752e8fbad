#pragma once

#include <tensor/dist/cal/event.hpp>
#include <tensor/dist/cal/failure.hpp>
#include <tensor/dist/graph/cage.hpp>
#include <tensor/dist/transfer/workspace.hpp>

#include <cstring>
#include <span>
#include <string_view>

namespace weft::inline WEFT_TARGET::detail::dist {

/// A tensor on its way along an edge, or the failure that kept it from being sent.
class Parcel {
 public:
  /// Copies a box of memory, or evaluates all of any other plan.
  static Message pack(Cal& cal, const TensorType& type, Plan& plan, const Box& box,
                      Scratch& scratch) {
    check_shape("send", box.shape(), type.element->size);
    Header header{.rank = box.rank, .shape = box.extent};
    std::string_view(type.name.text).copy(header.type, sizeof header.type - 1);
    Message message = cal.allocate(values_offset + box.size() * type.element->size);
    new (message.data()) Header(header);
    std::byte* const values = message.data() + values_offset;
    if (plan.role() != Plan::Role::memory) {
      MemoryPlan out(plan.shape(), Strided::dense(values, plan.element(), box));
      assign_plans(out, plan, scratch);
    } else if (box.size() > 0) {
      read_box(plan, box, values, scratch);
    }
    return message;
  }

  /// What `make` packs or, if that throws, a parcel of the failure, which is also put in `error`.
  static Message or_failure(FunctionRef<Message()> make, std::exception_ptr& error) {
    try {
      const Excuse excuse;
      return make();
    } catch (...) {
      error = std::current_exception();
      const auto [kind, text] = Failure::current();
      Message message(values_offset + text.size() + 1);
      new (message.data()) Header{.failure = kind};
      std::memcpy(message.data() + values_offset, text.c_str(), text.size() + 1);
      return message;
    }
  }

  /// Writes the address into the message, or into a copy if it `goes_on` to other queues.
  static void post(const Cage& cage, Queue queue, const Message& given, bool goes_on = false) {
    Message message = goes_on ? cage.cal().allocate(given.size()) : given;
    if (goes_on) std::memcpy(message.data(), given.data(), given.size());
    MessageWriter{message.data()}.put(Address{cage.state().id, queue});
    ++cage.state().unreceived;
    Cal& cal = cage.cal();
    const int host = cage.host(static_cast<Vertex>(queue.target));
    if (host == cal.rank()) return cal.state().post->deliver(std::move(message));
    use_transport(cal, [&] { cal.send(host, Channel::edges, message); });
  }

  /// The values as a plan. Throws the sender's failure, or if they are not of this type.
  static Plan& open(const char* operation, const Message& message, Vertex source,
                    const TensorType& type, Scratch& scratch) {
    const Header& header = *reinterpret_cast<const Header*>(message.data());
    const std::byte* values = message.data() + values_offset;
    if (header.failure != Failure::Kind::none) {
      Failure{header.failure, reinterpret_cast<const char*>(values)}.raise();
    }
    if (header.rank != type.rank || std::string_view(header.type) != type.name.text) {
      fail<CommError>(operation, ": vertex ", source, " sent ", header.type, " of rank ",
                      header.rank, ", but the output takes ", type.name.text, " of rank ",
                      type.rank);
    }
    const std::span shape(header.shape.data(), header.rank);
    return scratch.make<MemoryPlan>(shape,
                                    Strided::dense(bytes_at(values), *type.element, Box(shape)));
  }

 private:
  struct Header {
    Address address{};
    Failure::Kind failure = Failure::Kind::none;
    char type[11] = {};
    int rank = 0;
    Dims shape{};
  };
  static constexpr std::size_t values_offset = round_up(sizeof(Header), cache_line);
};

}  // namespace weft::inline WEFT_TARGET::detail::dist
