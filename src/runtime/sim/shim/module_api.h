// The part of the module API that the expiry module uses. It is the same from Redis 6.2 on, and in Valkey.
#pragma once

#include <stdbool.h>
#include <stddef.h>

typedef struct ModuleContext Context;
typedef struct ModuleString String;
typedef struct ModuleKey Key;
typedef struct ModuleFilter Filter;
typedef struct ModuleReply Reply;
typedef struct ModuleDict Dict;  // ordered by the bytes of its keys
typedef struct ModuleDictIterator DictIterator;

enum { api_ok = 0, api_error = 1, api_version = 1 };
enum { open_to_read = 1 << 0, open_to_write = 1 << 1, open_untouched = 1 << 16, open_unexpired = 1 << 19 };
enum { generic_events = 1 << 2, hash_events = 1 << 6, load_events = 1 << 12 };
enum { option_no_implicit_signal = 1 << 1, filter_not_own_calls = 1 << 0 };
enum { type_none = 0, type_hash = 3 };

typedef int (*CommandHandler)(Context*, String** arguments, int count);
typedef int (*EventHandler)(Context*, int type, const char* event, String* key);

// Each is the server's RedisModule_NAME.
#define MODULE_FUNCTIONS(F)                                                                    \
  F(void, AutoMemory, (Context*))                                                              \
  F(Reply*, Call, (Context*, const char* command, const char* format, ...))                    \
  F(Reply*, CallReplyArrayElement, (Reply*, size_t))                                           \
  F(long long, CallReplyInteger, (Reply*))                                                     \
  F(size_t, CallReplyLength, (Reply*))                                                         \
  F(void, CloseKey, (Key*))                                                                    \
  F(String*, CommandFilterArgGet, (Filter*, int position))                                     \
  F(int, CommandFilterArgInsert, (Filter*, int position, String*))                             \
  F(int, CommandFilterArgsCount, (Filter*))                                                    \
  F(int, CreateCommand, (Context*, const char*, CommandHandler, const char*, int, int, int))   \
  F(Dict*, CreateDict, (Context*))                                                             \
  F(String*, CreateString, (Context*, const char*, size_t))                                    \
  F(String*, CreateStringFromCallReply, (Reply*))                                              \
  F(int, DictDelC, (Dict*, const void*, size_t, void* old_value))                              \
  F(void*, DictGetC, (Dict*, const void*, size_t, int* missing))                               \
  F(DictIterator*, DictIteratorStartC, (Dict*, const char* where, const void*, size_t))        \
  F(void, DictIteratorStop, (DictIterator*))                                                   \
  F(void*, DictNextC, (DictIterator*, size_t* size, void** value))                             \
  F(int, DictReplaceC, (Dict*, const void*, size_t, void* value))                              \
  F(void, FreeDict, (Context*, Dict*))                                                         \
  F(long long, GetExpire, (Key*))                                                              \
  F(int, KeyType, (Key*))                                                                      \
  F(Key*, OpenKey, (Context*, String*, int mode))                                              \
  F(void*, PoolAlloc, (Context*, size_t))                                                      \
  F(void*, RegisterCommandFilter, (Context*, void (*)(Filter*), int flags))                    \
  F(int, ReplyWithCallReply, (Context*, Reply*))                                               \
  F(int, ReplyWithError, (Context*, const char*))                                              \
  F(int, ReplyWithSimpleString, (Context*, const char*))                                       \
  F(int, SelectDb, (Context*, int))                                                            \
  F(void, SetModuleAttribs, (Context*, const char* name, int version, int version_of_the_api)) \
  F(void, SetModuleOptions, (Context*, int))                                                   \
  F(const char*, StringPtrLen, (const String*, size_t*))                                       \
  F(int, SubscribeToKeyspaceEvents, (Context*, int types, EventHandler))

struct ModuleApi {
// NOLINTNEXTLINE(bugprone-macro-parentheses): these are types
#define DECLARE(result, name, parameters) result(*name) parameters;
  MODULE_FUNCTIONS(DECLARE)
#undef DECLARE
};

// A context begins with the function that finds all others.
static inline bool find_function(Context* context, const char* name, void* place) {
  typedef int (*Find)(const char*, void*);
  return (*(const Find*)context)(name, place) == api_ok;
}

static inline bool load_api(Context* context, struct ModuleApi* api) {
  bool found = true;
#define LOAD(result, name, parameters) \
  found &= find_function(context, "RedisModule_" #name, (void*)&api->name);
  MODULE_FUNCTIONS(LOAD)
#undef LOAD
  return found;
}
