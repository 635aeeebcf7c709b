// Active expiry on the virtual clock, as a server module. The server's own runs on real timers and samples
// keys at random, so it is off. This one hears of every TTL, whoever set it, and keeps a queue of lookups of
// keys. Lockstep stops the clock at the first of them, and sends LOCKSTEP.EXPIRE.
//
// A lookup that finds nothing to expire leaves no trace, so the queue need not know of deletions or renewals.
// It holds names without databases, so it need not know of MOVE or SWAPDB either.
#include <endian.h>
#include <string.h>
#include <strings.h>

#include "clock_shim.h"
#include "module_api.h"

enum { micros_per_ms = 1000, time_size = sizeof(uint64_t) };

static struct ModuleApi api;
// Keyed by a big-endian time, a key's name and perhaps a field's, which is their order. With a field, the
// value is the size of the key's name, plus one.
static Dict* lookups;
static Dict* lookup_time;  // by name: a key has one lookup, its earliest
static bool is_valkey;
static const char call_name[] = "lockstep.call";

struct Lookup {
  String* name;
  String* field;  // null for the whole key
};

static int64_t now_ms(void) { return wall_clock() / micros_per_ms; }

// The bound keeps the time from overflowing.
static int64_t expiry_time(long long ttl_ms) {
  const long long a_year_ms = 365LL * 24 * 3600 * 1000;
  return (now_ms() + (ttl_ms < a_year_ms ? ttl_ms : a_year_ms) + 1) * micros_per_ms;
}

// Lockstep rounds both to the millisecond. The microseconds put fields before keys, and let fields be removed
// while commands still see them.
static int64_t time_for_key(long long ttl_ms) { return expiry_time(ttl_ms) + 1; }
static int64_t time_for_field(long long ttl_ms) { return expiry_time(ttl_ms) - 1; }

static void publish_next_expiry(int64_t time) {
  __atomic_store_n(&shared_clock()->next_expiry, time, __ATOMIC_RELEASE);
}

// NOLINTNEXTLINE(performance-no-int-to-ptr): a Dict holds only pointers
static void* as_value(int64_t number) { return (void*)(intptr_t)number; }

static void edit_queue(Context* context, int64_t time, struct Lookup lookup, bool add) {
  size_t name_size = 0;
  size_t field_size = 0;
  const char* name = api.StringPtrLen(lookup.name, &name_size);
  const char* field = lookup.field ? api.StringPtrLen(lookup.field, &field_size) : "";
  const size_t size = time_size + name_size + (lookup.field ? 1 + field_size : 0);
  const uint64_t ordered = htobe64((uint64_t)time);
  char* entry = api.PoolAlloc(context, size + 1);
  memcpy(entry, &ordered, time_size);
  memcpy(entry + time_size, name, name_size);
  entry[time_size + name_size] = '\0';
  memcpy(entry + time_size + name_size + 1, field, field_size);
  if (!add) {
    api.DictDelC(lookups, entry, size, NULL);
    return;
  }
  api.DictReplaceC(lookups, entry, size, as_value(lookup.field ? (int64_t)name_size + 1 : 0));
  const int64_t next = shared_clock()->next_expiry;
  if (next == 0 || time < next) publish_next_expiry(time);
}

static void schedule_lookup(Context* context, String* key, int64_t time) {
  size_t size = 0;
  const char* name = api.StringPtrLen(key, &size);
  const int64_t planned = (intptr_t)api.DictGetC(lookup_time, name, size, NULL);
  if (planned != 0 && planned <= time) return;
  if (planned != 0) edit_queue(context, planned, (struct Lookup){key, NULL}, false);
  edit_queue(context, time, (struct Lookup){key, NULL}, true);
  api.DictReplaceC(lookup_time, name, size, as_value(time));
}

// Opening a key expires it, if its time is up. Returns its type.
static int inspect(Context* context, String* name, int mode) {
  Key* key = api.OpenKey(context, name, mode | open_untouched);
  if (!key) return type_none;
  const int type = api.KeyType(key);
  // Redis 8 crashes if asked for the TTL of a missing key.
  const long long ttl_ms = type == type_none ? -1 : api.GetExpire(key);
  api.CloseKey(key);
  if (ttl_ms >= 0) schedule_lookup(context, name, time_for_key(ttl_ms));
  return type;
}

// Each server has its own way that publishes `hexpired`. Valkey only hides a field once it has expired. Redis
// removes it when asked for it, a microsecond from now.
static void expire_field(Context* context, String* name, String* field) {
  if (is_valkey) {
    api.Call(context, "HPEXPIREAT", "slcls", name, 1LL, "FIELDS", 1LL, field);
  } else {
    edit_queue(context, wall_clock() + 1, (struct Lookup){name, field}, true);
  }
}

static void look_up_fields(Context* context, String* name) {
  Reply* listed = api.Call(context, "HKEYS", "s", name);
  Reply* length = api.Call(context, "HLEN", "s", name);
  if (!listed || !length) return;
  const size_t count = api.CallReplyLength(listed);
  // Redis loads fields that expired while it was down. It clears a hash of those before it draws a field.
  if (!is_valkey && api.CallReplyInteger(length) > (long long)count)
    api.Call(context, "HRANDFIELD", "s", name);
  if (count == 0) return;
  String** fields = (String**)api.PoolAlloc(context, count * sizeof(String*));
  for (size_t index = 0; index < count; ++index)
    fields[index] = api.CreateStringFromCallReply(api.CallReplyArrayElement(listed, index));
  // Null if the server has no field TTLs.
  Reply* deadlines =
      api.Call(context, "HPEXPIRETIME", "sclv", name, "FIELDS", (long long)count, fields, count);
  for (size_t index = 0; deadlines && index < api.CallReplyLength(deadlines); ++index) {
    const long long deadline = api.CallReplyInteger(api.CallReplyArrayElement(deadlines, index));
    if (deadline == -1) continue;
    // In a field's last millisecond, Redis lists it but answers -2.
    const int64_t time = time_for_field(deadline < 0 ? 0 : deadline - now_ms());
    if (time > wall_clock()) {
      schedule_lookup(context, name, time);
    } else {
      expire_field(context, name, fields[index]);
    }
  }
}

static void run_lookup(Context* context, struct Lookup lookup) {
  for (int database = 0; api.SelectDb(context, database) == api_ok; ++database) {
    // To write, since a read that misses would be published as `keymiss`.
    if (inspect(context, lookup.name, open_to_write) != type_hash) continue;
    if (!lookup.field) {
      look_up_fields(context, lookup.name);
    } else if (!api.Call(context, "HGETEX", "scls", lookup.name, "FIELDS", 1LL, lookup.field)) {
      // For Redis 7.4. In 8 this would publish no `hexpired` for a hash's last field.
      api.Call(context, "HEXISTS", "ss", lookup.name, lookup.field);
    }
  }
  api.SelectDb(context, 0);
}

// Takes the first lookup off the queue. Its name is null if none is due.
static struct Lookup next_due(Context* context) {
  DictIterator* iterator = api.DictIteratorStartC(lookups, "^", NULL, 0);
  size_t size = 0;
  void* value = NULL;
  const char* entry = api.DictNextC(iterator, &size, &value);
  uint64_t ordered = 0;
  if (entry) memcpy(&ordered, entry, time_size);
  const int64_t time = (int64_t)be64toh(ordered);
  struct Lookup lookup = {NULL, NULL};
  if (entry && time <= wall_clock()) {
    const char* name = entry + time_size;
    const size_t rest = size - time_size;
    const size_t field_start = (uintptr_t)value;
    lookup.name = api.CreateString(context, name, value ? field_start - 1 : rest);
    if (value) lookup.field = api.CreateString(context, name + field_start, rest - field_start);
    if (!value) api.DictDelC(lookup_time, name, rest, NULL);
    api.DictDelC(lookups, entry, size, NULL);
  }
  api.DictIteratorStop(iterator);
  publish_next_expiry(time);
  return lookup;
}

static int expire_command(Context* context, String** arguments, int count) {
  (void)arguments, (void)count;
  api.AutoMemory(context);
  for (struct Lookup lookup = next_due(context); lookup.name; lookup = next_due(context))
    run_lookup(context, lookup);
  return api.ReplyWithSimpleString(context, "OK");
}

static void start_queue(void) {
  lookups = api.CreateDict(NULL);
  lookup_time = api.CreateDict(NULL);
  publish_next_expiry(0);
}

static int forget_command(Context* context, String** arguments, int count) {
  (void)arguments, (void)count;
  api.FreeDict(NULL, lookups);
  api.FreeDict(NULL, lookup_time);
  start_queue();
  return api.ReplyWithSimpleString(context, "OK");
}

// Some versions of Valkey leave a client in the database of the last event that a module heard of. So the
// commands that reach another database run on a client of the module's own, from a script too.
static void divert_command(Filter* filter) {
  size_t size = 0;
  const char* name = api.StringPtrLen(api.CommandFilterArgGet(filter, 0), &size);
  const int count = api.CommandFilterArgsCount(filter);
  const bool crosses = size == 4 && ((count == 3 && strncasecmp(name, "MOVE", size) == 0) ||
                                     (count >= 5 && strncasecmp(name, "COPY", size) == 0));
  if (crosses) api.CommandFilterArgInsert(filter, 0, api.CreateString(NULL, call_name, strlen(call_name)));
}

static int call_command(Context* context, String** arguments, int count) {
  api.AutoMemory(context);
  Reply* reply = count < 2 ? NULL
                           : api.Call(context, api.StringPtrLen(arguments[1], NULL), "v", arguments + 2,
                                      (size_t)count - 2);
  return reply ? api.ReplyWithCallReply(context, reply) : api.ReplyWithError(context, "ERR syntax error");
}

static int on_event(Context* context, int type, const char* event, String* name) {
  (void)type;
  // A command is under way, so only a key's own TTL is read here. A lookup finds out the rest.
  static const char* const bring_ttls[] = {"hexpire", "rename_to", "copy_to", "restore", "loaded"};
  if (strcmp(event, "expire") == 0) inspect(context, name, open_to_read | open_unexpired);
  for (size_t index = 0; index < sizeof bring_ttls / sizeof *bring_ttls; ++index) {
    if (strcmp(event, bring_ttls[index]) == 0) schedule_lookup(context, name, time_for_field(0));
  }
  return api_ok;
}

// NOLINTNEXTLINE(readability-identifier-naming,misc-use-internal-linkage): the server looks for this name
int RedisModule_OnLoad(Context* context, String** arguments, int count) {
  (void)arguments, (void)count;
  if (!shared_clock() || !load_api(context, &api)) return api_error;
  void* unused = NULL;
  is_valkey = find_function(context, "ValkeyModule_Call", (void*)&unused);
  api.SetModuleAttribs(context, "lockstep", 1, api_version);
  // Or a lookup would abort the transactions that watch its key.
  api.SetModuleOptions(context, option_no_implicit_signal);
  hold_processor_clock();
  start_queue();
  if (is_valkey) api.RegisterCommandFilter(context, divert_command, filter_not_own_calls);
  return api.CreateCommand(context, call_name, call_command, "write", 0, 0, 0) |
         api.CreateCommand(context, "lockstep.expire", expire_command, "", 0, 0, 0) |
         api.CreateCommand(context, "lockstep.forget", forget_command, "", 0, 0, 0) |
         api.SubscribeToKeyspaceEvents(context, generic_events | hash_events | load_events, on_event);
}
