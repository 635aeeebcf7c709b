#include "redis/protocol/command_effects.hpp"

#include "base/names.hpp"
#include "redis/protocol/commands.hpp"

namespace lockstep::redis {

std::string command_title(const Command& command) {
  const std::string name = command_name(command);
  const bool has_subcommand = contains(name_list("XGROUP", "XINFO", "SCRIPT", "FUNCTION", "OBJECT"), name);
  return has_subcommand && command.size() > 1 ? name + " " + command_name({command[1]}) : name;
}

Effect effect_of(const Command& command) {
  constexpr auto reads = name_list(
      "GET", "MGET", "EXISTS", "TTL", "PTTL", "TYPE", "STRLEN", "GETBIT", "BITCOUNT", "HGET", "HMGET",
      "HGETALL", "HEXISTS", "HLEN", "HKEYS", "HVALS", "LLEN", "LRANGE", "LINDEX", "LPOS", "SCARD",
      "SISMEMBER", "SMISMEMBER", "SMEMBERS", "ZCARD", "ZCOUNT", "ZSCORE", "ZRANK", "ZRANGE", "ZRANGEBYSCORE",
      "ZREVRANGE", "ZREVRANGEBYSCORE", "XLEN", "XRANGE", "XREAD", "XPENDING", "XINFO");
  constexpr auto writes = name_list(
      "SET", "SETEX", "PSETEX", "MSET", "GETSET", "APPEND", "SETBIT", "DEL", "UNLINK", "EXPIRE", "PEXPIRE",
      "EXPIREAT", "PEXPIREAT", "PERSIST", "RENAME", "INCR", "INCRBY", "INCRBYFLOAT", "DECR", "DECRBY", "HSET",
      "HMSET", "HDEL", "HINCRBY", "LPUSH", "RPUSH", "LREM", "LSET", "LTRIM", "SADD", "SREM", "ZADD",
      "ZINCRBY", "ZREM", "XADD", "XACK", "XDEL", "XTRIM", "XGROUP");
  constexpr auto conditionals = name_list(
      "SETNX", "MSETNX", "HSETNX", "GETDEL", "DELEX", "LPOP", "RPOP", "BLPOP", "BRPOP", "LMOVE", "BLMOVE",
      "RPOPLPUSH", "BRPOPLPUSH", "LMPOP", "BLMPOP", "SPOP", "SMOVE", "ZPOPMIN", "ZPOPMAX", "BZPOPMIN",
      "BZPOPMAX", "ZREMRANGEBYSCORE", "ZREMRANGEBYRANK", "XREADGROUP", "XCLAIM", "XAUTOCLAIM");
  const std::string name = command_name(command);
  if (runs_script(name)) return Effect::script;
  if (contains(reads, name)) return Effect::read;
  if (!contains(writes, name)) return contains(conditionals, name) ? Effect::conditional : Effect::none;
  const bool guarded = std::ranges::any_of(command, [](const std::string& word) {
    return word.size() <= 4 && contains(name_list("NX", "IFEQ"), command_name({word}));
  });
  return guarded ? Effect::conditional : Effect::write;
}

}  // namespace lockstep::redis
