#pragma once

#include <expr/core/error.hpp>

#include <exception>
#include <string>

namespace weft::inline WEFT_TARGET::detail::dist {

/// An exception in a form that can travel. Weft's own keep their class; others become `CommError`.
struct Failure {
  enum class Kind : char { none, plain, shape, index, linalg, io, comm };

  Kind kind = Kind::none;
  std::string text;

  explicit operator bool() const { return kind != Kind::none; }

  /// The exception that is being handled.
  [[gnu::cold]] static Failure current() {
    try {
      throw;
    } catch (const ShapeError& error) {
      return {Kind::shape, error.what()};
    } catch (const IndexError& error) {
      return {Kind::index, error.what()};
    } catch (const LinAlgError& error) {
      return {Kind::linalg, error.what()};
    } catch (const IoError& error) {
      return {Kind::io, error.what()};
    } catch (const CommError& error) {
      return {Kind::comm, error.what()};
    } catch (const Error& error) {
      return {Kind::plain, error.what()};
    } catch (const std::exception& error) {
      return {Kind::comm, error.what()};
    } catch (...) {
      return {Kind::comm, "an exception that is not a std::exception"};
    }
  }

  [[noreturn, gnu::cold]] void raise() const {
    if (kind == Kind::shape) throw ShapeError(text);
    if (kind == Kind::index) throw IndexError(text);
    if (kind == Kind::linalg) throw LinAlgError(text);
    if (kind == Kind::io) throw IoError(text);
    if (kind == Kind::plain) throw Error(text);
    throw CommError(text);
  }
};

/// Marks code that runs inside a sink or a receive, where an error cannot have skipped the call.
struct Excuse {
  Excuse() { ++mistakes.excuses; }
  Excuse(const Excuse&) = delete;
  ~Excuse() { --mistakes.excuses; }
};

/// The `Mistakes` of one peer since its `Cal` was made, on whichever threads have used it.
class MistakeTally {
 public:
  Index update() {
    if (thread_ == &mistakes && seen_ != mistakes.count) {
      count_ += mistakes.count - seen_;
      latest = mistakes.latest;
    }
    thread_ = &mistakes;
    seen_ = mistakes.count;
    return count_;
  }

  std::string latest;

 private:
  const Mistakes* thread_ = &mistakes;
  Index seen_ = mistakes.count;
  Index count_ = 0;
};

}  // namespace weft::inline WEFT_TARGET::detail::dist
