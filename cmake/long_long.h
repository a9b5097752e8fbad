/* Included first, this makes glibc's int64_t a long long, as it is on macOS, while ptrdiff_t and
   size_t stay long. Code that takes the two for one type then fails to compile on Linux too. */
#define _BITS_STDINT_INTN_H 1
#define _BITS_STDINT_UINTN_H 1
typedef signed char int8_t;
typedef short int16_t;
typedef int int32_t;
typedef long long int64_t;
typedef unsigned char uint8_t;
typedef unsigned short uint16_t;
typedef unsigned uint32_t;
typedef unsigned long long uint64_t;
